export function render({model, el}) {
  follow(model, "kind", (kind) => (el.className = `box ${kind}`))
  el.append(...model.get_child("objects"))
}
