export function render({model, el}) {
  const control = ([look, label, value, disabled]) => {
    const send = (value) => model.send_msg({label, value})
    const common = {"aria-label": label, title: label, disabled}
    if (look == "button") return h("button", {...common, onclick: () => send(true)}, value)
    if (look == "switch")
      return h("input", {...common, type: "checkbox", checked: value, onchange: (e) => send(e.target.checked)})
    const commit = ({target}) => {
      const typed = target.value == "" ? null : target.valueAsNumber
      if (typed !== value && target.checkValidity()) send((value = typed))
    }
    return h("input", {...common, type: "number", step: "any", value, onchange: commit, onblur: commit})
  }
  follow(model, "rows", (rows) => {
    const cell = (content, i) => h(i ? "td" : "th", {}, Array.isArray(content) ? control(content) : content)
    const table = h("table", {}, rows.map((row, i) => h("tr", {}, row.map((content) => cell(content, i)))))
    // The user has often gone on to the next cell by now, and may be typing in it.
    const active = el.getRootNode().activeElement
    const twin = active && [...table.querySelectorAll("[aria-label]")].find((c) => c.ariaLabel == active.ariaLabel)
    if (twin?.type == "number") [twin.value, active.onchange, active.onblur] = [active.value, null, null]
    el.replaceChildren(table)
    ;(twin?.disabled ? twin.closest("tr").querySelector("input") : twin)?.focus()
  })
}
