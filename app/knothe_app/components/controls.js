// Touches only what differs, so that a control keeps its focus and a drag goes on.
function arrange(parent, nodes) {
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove()
  nodes.forEach((node, k) => parent.children[k] === node || parent.insertBefore(node, parent.children[k] ?? null))
}

export function render({model, el}) {
  const [fields, sections] = [new Map(), new Map()]
  const problem = h("p", {class: "warn", role: "alert"})

  // One edit is under way at a time. Those made meanwhile are merged, so a drag never builds a queue.
  let [sent, unsent] = [model.form.seen, {}]
  const flush = () => {
    if (sent > model.form.seen || !Object.keys(unsent).length) return
    model.send_msg({number: (sent = model.form.seen + 1), values: unsent})
    unsent = {}
  }

  const field = ({spec, value}) => {
    const key = JSON.stringify(spec)
    if (!fields.has(key)) {
      const [node, show] = FIELDS[spec.look](spec, (value) => ((unsent[spec.name] = value), flush()))
      Object.assign(node, {title: spec.help, className: `field ${spec.look}`})
      fields.set(key, {node, show})
      show(value)
    } else if (sent <= model.form.seen) fields.get(key).show(value)
    return fields.get(key).node
  }

  const section = ({heading, folded, fields}) => {
    if (!sections.has(heading)) {
      const list = h("div", {class: "fields"})
      const title = heading && h(folded ? "summary" : "h2", {}, heading)
      sections.set(heading, h(folded ? "details" : "div", {class: "section"}, title, list))
    }
    arrange(sections.get(heading).lastChild, fields.map(field))
    return sections.get(heading)
  }

  el.classList.add(model.kind)
  follow(model, "form", (form) => {
    flush()
    problem.textContent = form.problem
    arrange(el, [...form.sections.map(section), ...(form.problem ? [problem] : [])])
    for (const [key, {node}] of fields) if (!el.contains(node)) fields.delete(key)
  })
}
