// Strings among the children become text nodes, so no text is ever read as markup.
function h(tag, attributes = {}, ...children) {
  const node = document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value
    else if (value != null && value !== false) node.setAttribute(name, value)
  }
  node.append(...children.flat().filter((child) => child != null && child !== false))
  return node
}

// Runs now, and whenever the parameter changes.
function follow(model, name, show) {
  model.on(name, () => show(model[name]))
  show(model[name])
}

// For a container. CSS places its children and each card watches its own size, so Bokeh need not
// measure every plot again at each level of nesting.
function leaveLayoutToCSS(view) {
  Object.defineProperty(view, "layoutable_views", {value: [], configurable: true})
}

const ICONS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3v10M10.5 3v10",
  back: "M4 3v10M12 3.5L6.5 8l5.5 4.5z",
  forward: "M12 3v10M4 3.5L9.5 8 4 12.5z",
  earlier: "M13 8H3M7 4L3 8l4 4",
  reset: "M3.3 6a5 5 0 1 1 .2 4.3M3 2.5V6h3.5",
  remove: "M4 4l8 8M12 4l-8 8",
  save: "M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
}

function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag))
  svg.setAttribute("viewBox", "0 0 16 16")
  path.setAttribute("d", ICONS[name])
  svg.append(path)
  return svg
}

function download(blob, name) {
  const link = h("a", {href: URL.createObjectURL(blob), download: name})
  link.click()
  setTimeout(() => URL.revokeObjectURL(link.href), 60000)
}
