export function render({model, el, view}) {
  leaveLayoutToCSS(view)
  document.head.append(h("meta", {name: "viewport", content: "width=device-width, initial-scale=1"}))
  const notice = h("p")
  const dismiss = h("button", {"aria-label": "Dismiss", onclick: () => (model.notice = "")}, "×")
  const banner = h("div", {class: "notice", role: "status"}, notice, dismiss)

  const address = (...more) => location.pathname + [model.query, ...more].filter(Boolean).join("&").replace(/^./, "?$&")

  // Browsers allow the clipboard on localhost and https only, so the link is always shown as well.
  const link = h("input", {readonly: true, "aria-label": "Link", onfocus: () => link.select()})
  const bare = h("input", {type: "checkbox", onchange: () => copy()})
  const write = () => (link.value = location.origin + address(bare.checked && "controls=0"))
  const copy = () => navigator.clipboard?.writeText(write()).catch(() => {}) ?? write()
  const sharing = h("div", {class: "notice share", popover: "auto"},
    h("p", {}, "This link gives the same picture. An uploaded file is never part of it."),
    link,
    h("label", {}, bare, " Hide the controls"))
  const share = h("button", {title: "Copy a link to these settings", onclick: copy}, "Share")
  share.popoverTargetElement = sharing

  const toggle = (name, label, help) => {
    const button = h("button", {title: help, onclick: () => (model[name] = !model[name])}, label)
    follow(model, name, (on) => {
      button.ariaPressed = on
      el.classList.toggle(name, on)
      dispatchEvent(new Event("knothe-theme"))
    })
    return button
  }

  follow(model, "notice", (text) => (banner.hidden = !(notice.textContent = text)))

  // Replacing the entry keeps slider ticks out of the history. Browsers limit how often it may be done.
  let timer
  follow(model, "query", () => {
    write()
    clearTimeout(timer)
    timer = setTimeout(() => history.replaceState(null, "", address()), 150)
  })

  el.append(
    h("header", {},
      h("h1", {}, "Knothe"),
      h("nav", {}, model.get_child("navigation")),
      h("p", {class: "soft"}, "Learn a density by mapping its samples to a Gaussian"),
      share,
      sharing,
      toggle("present", "Present", "Large type, for a projector"),
      toggle("dark", "Dark", "Switch between the light and the dark theme")),
    h("main", {}, model.get_child("page")),
    banner)
}
