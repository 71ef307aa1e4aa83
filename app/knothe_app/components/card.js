// The plot under its heading, caption and legend, so that the picture explains itself.
function picture(model, plot, style) {
  const drawn = plot.export("png", true).canvas
  const size = parseFloat(style.fontSize) * devicePixelRatio
  const canvas = h("canvas", {width: drawn.width + 2 * size, height: drawn.height + 6 * size})
  const pen = canvas.getContext("2d")
  pen.fillStyle = style.backgroundColor
  pen.fillRect(0, 0, canvas.width, canvas.height)
  pen.drawImage(drawn, size, 5.5 * size)
  pen.fillStyle = style.color
  pen.font = `600 ${1.1 * size}px ${style.fontFamily}`
  pen.fillText(model.heading, size, 1.8 * size, drawn.width)
  pen.font = `${0.9 * size}px ${style.fontFamily}`
  pen.fillText(model.caption, size, 3.3 * size, drawn.width)
  let left = size
  for (const [label, colour] of model.legend) {
    pen.fillStyle = colour
    pen.fillText(`■ ${label}`, left, 4.7 * size)
    left += pen.measureText(`■ ${label}`).width + size
  }
  return canvas
}

export function render({model, el, view}) {
  const [heading, caption] = [h("h2"), h("p", {class: "caption soft"})]
  const [legend, blocks] = [h("div", {class: "legend soft"}), h("div", {class: "blocks"})]
  const card = h("section", {}, h("header", {}, heading, model.controls && model.get_child("controls")), caption)
  if (model.plot) {
    const plot = () => view.get_child_view(model.plot)
    const save = () =>
      picture(model, plot(), getComputedStyle(card)).toBlob((png) => download(png, `${model.heading}.png`))
    card.firstChild.append(h("button", {class: "save", title: "Save as an image", onclick: save}, icon("save")))
    card.append(h("div", {class: "plot"}, model.get_child("plot")), legend)
    card.className = "plotted"
    const repaint = () => plot().invalidate_render()
    addEventListener("knothe-theme", repaint)
    model.on("remove", () => removeEventListener("knothe-theme", repaint))
  }
  if (model.body) card.append(model.get_child("body"))
  card.append(blocks)
  follow(model, "heading", (text) => card.setAttribute("aria-label", (heading.textContent = text)))
  follow(model, "caption", (text) => (caption.title = caption.textContent = text))
  follow(model, "stale", (stale) => blocks.classList.toggle("stale", stale))
  follow(model, "blocks", (content) => blocks.replaceChildren(...content.map(block)))
  follow(model, "legend", (entries) => {
    const entry = ([label, colour]) => h("span", {}, h("i", {style: `background: ${colour}`}), label)
    legend.replaceChildren(...entries.map(entry))
  })
  el.append(card)
}
