export function render({model, el, view}) {
  leaveLayoutToCSS(view)
  document.head.append(h("meta", {name: "viewport", content: "width=device-width, initial-scale=1"}))
  const notice = h("p")
  const dismiss = h("button", {"aria-label": "Dismiss", onclick: () => (model.notice = "")}, "×")
  const banner = h("div", {class: "notice", role: "status"}, notice, dismiss)

  // Browsers allow the clipboard on localhost and https only, so the link is always shown as well.
  const share = () => {
    navigator.clipboard?.writeText(location.href).catch(() => {})
    model.notice = `This link gives the same picture; uploaded data is not part of it: ${location.href}`
  }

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
  follow(model, "query", (query) => {
    clearTimeout(timer)
    timer = setTimeout(() => history.replaceState(null, "", location.pathname + (query && `?${query}`)), 150)
  })

  el.append(
    h("header", {},
      h("h1", {}, "Knothe"),
      h("nav", {}, model.get_child("navigation")),
      h("p", {class: "soft"}, "Learn a density by mapping its samples to a Gaussian"),
      h("button", {title: "Copy a link to these settings", onclick: share}, "Share"),
      toggle("present", "Present", "Large type, for a projector"),
      toggle("dark", "Dark", "Switch between the light and the dark theme")),
    h("main", {}, model.get_child("page")),
    banner)
}
