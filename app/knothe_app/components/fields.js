// One function for each look. It takes the field's description and a way to send a value,
// and returns the element and a way to show a value.

const labelled = (spec, ...controls) => h("label", {}, h("span", {class: "name"}, spec.label), ...controls)
const figure = (value) => (Number.isInteger(value) ? value.toLocaleString("en") : Number(value.toPrecision(3)))

function slider(spec, send, stops = null) {
  const range = stops ? {min: 0, max: stops.length - 1} : {min: spec.low, max: spec.high, step: spec.step}
  const input = h("input", {type: "range", "aria-label": spec.label, ...range})
  const readout = h("span", {class: "readout"})
  const show = (value) => {
    input.value = stops ? stops.findLastIndex((stop) => stop <= value) : value
    input.ariaValueText = readout.textContent = figure(value)
  }
  input.oninput = () => {
    const value = stops ? stops[input.valueAsNumber] : input.valueAsNumber
    show(value)
    send(value)
  }
  return [labelled(spec, input, readout), show]
}

function log(spec, send) {
  const round = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((lead) => lead * 10 ** power))
  return slider(spec, send, round.filter((stop) => stop >= spec.low && stop <= spec.high))
}

function number(spec, send) {
  const input = h("input", {type: "number", min: spec.low, max: spec.high, step: spec.step})
  input.onchange = () => input.reportValidity() && input.value != "" && send(input.valueAsNumber)
  return [labelled(spec, input), (value) => (input.value = value)]
}

function menu(spec, send) {
  const select = h("select", {"aria-label": spec.label}, spec.options.map((option) => h("option", {}, option)))
  select.onchange = () => send(select.selectedIndex)
  return [labelled(spec, select), (index) => (select.selectedIndex = index)]
}

function buttons(spec, send) {
  const show = (index) => choices.forEach((choice, k) => (choice.ariaPressed = k == index))
  const choices = spec.options.map((option, k) => h("button", {onclick: () => (show(k), send(k))}, option))
  return [h("div", {role: "group", "aria-label": spec.label}, choices), show]
}

function toggle(spec, send) {
  const input = h("input", {type: "checkbox", onchange: () => send(input.checked)})
  return [labelled(spec, input), (on) => (input.checked = on)]
}

function button(spec, send) {
  const face = spec.look in ICONS ? icon(spec.look) : spec.label
  return [h("button", {"aria-label": spec.label, onclick: () => send(true)}, face), () => {}]
}

function play(spec, send) {
  const node = h("button", {"aria-label": spec.label, onclick: () => send(node.ariaPressed != "true")})
  const show = (on) => {
    if (node.ariaPressed != String(on)) node.replaceChildren(icon(on ? "pause" : "play"))
    node.ariaPressed = on
  }
  return [node, show]
}

// An ordered list, in which a choice may come more than once.
function chain(spec, send) {
  let chosen = []
  const list = h("ol")
  const add = h("select", {"aria-label": spec.label}, ["Add…", ...spec.options].map((text) => h("option", {}, text)))
  const change = (next) => (show(next), send(next), add.focus())
  const item = (option, k) => {
    const name = spec.options[option]
    const earlier = () => change(chosen.toSpliced(k - 1, 2, option, chosen[k - 1]))
    return h("li", {}, h("span", {}, name),
      k > 0 && h("button", {"aria-label": `Move ${name} up`, onclick: earlier}, "↑"),
      h("button", {"aria-label": `Remove ${name}`, onclick: () => change(chosen.toSpliced(k, 1))}, "×"))
  }
  const show = (next) => {
    if (String(next) != String(chosen)) list.replaceChildren(...(chosen = next).map(item))
    add.selectedIndex = 0
  }
  add.onchange = () => change([...chosen, add.selectedIndex - 1])
  return [h("div", {}, labelled(spec, add), list), show]
}

// Points on a 64 x 64 board, two letters each: the format of knothe.experiment.drawing.
function pad(spec, send) {
  const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
  const [CELL, SPACING, MAX_POINTS] = [6, 1.5, 600]
  const canvas = h("canvas", {width: 64 * CELL, height: 64 * CELL, role: "img", "aria-label": spec.label})
  const pen = canvas.getContext("2d")
  let [drawing, last] = ["", null]
  const show = (text) => {
    drawing = text
    pen.reset()
    pen.fillStyle = "#3d8bfd88"
    for (let k = 0; k < text.length; k += 2) {
      pen.beginPath()
      pen.arc((LETTERS.indexOf(text[k]) + 0.5) * CELL, (63.5 - LETTERS.indexOf(text[k + 1])) * CELL, 2 * CELL, 0, 7)
      pen.fill()
    }
  }
  const cell = (fraction) => Math.min(Math.max(64 * fraction, 0), 63)
  const position = (event) => [cell(event.offsetX / canvas.clientWidth), cell(1 - event.offsetY / canvas.clientHeight)]
  const mark = (point) => {
    last = point
    show((drawing + point.map((v) => LETTERS[Math.floor(v)]).join("")).slice(-2 * MAX_POINTS))
  }
  canvas.onpointerdown = (event) => (canvas.setPointerCapture(event.pointerId), mark(position(event)))
  canvas.onpointermove = (event) => {
    const [x, y] = position(event)
    for (let gap; last && (gap = Math.hypot(x - last[0], y - last[1])) >= SPACING; )
      mark([last[0] + (SPACING * (x - last[0])) / gap, last[1] + (SPACING * (y - last[1])) / gap])
  }
  canvas.onlostpointercapture = () => ((last = null), send(drawing))
  const clear = h("button", {onclick: () => (show(""), send(""))}, "Clear")
  return [h("div", {}, canvas, clear), (text) => last || show(text)]
}

const FIELDS = {
  slider, log, number, menu, buttons, chain, pad, play, button,
  position: slider, tabs: buttons, switch: toggle, back: button, forward: button, earlier: button, reset: button, remove: button,
}
