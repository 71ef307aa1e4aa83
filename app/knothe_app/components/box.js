export function render({model, el, view}) {
  leaveLayoutToCSS(view)
  follow(model, "kind", (kind) => (el.className = `box ${kind}`))
  el.append(...model.get_child("objects"))
}
