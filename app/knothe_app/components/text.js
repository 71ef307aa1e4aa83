export function render({model, el}) {
  el.classList.add("blocks")
  follow(model, "blocks", (content) => el.replaceChildren(...content.map(block)))
}
