export function render({model, el, view}) {
  leaveLayoutToCSS(view)
  const message = h("p", {class: "message", role: "alert"})
  follow(model, "message", (text) => (message.hidden = !(message.textContent = text)))
  follow(model, "busy", (busy) => (el.ariaBusy = busy))
  follow(model, "sent", (frame) => {
    const acknowledge = () => {
      Object.assign(el.dataset, {painted: frame, settled: frame == model.sent})
      model.send_msg(frame)
    }
    el.dataset.settled = false
    // Bokeh paints in the next animation frame, so the one after it finds the picture on the screen.
    requestAnimationFrame(() => requestAnimationFrame(acknowledge))
  })
  el.append(model.get_child("content"), message)
}
