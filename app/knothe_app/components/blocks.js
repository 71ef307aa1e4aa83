function block([kind, content]) {
  if (kind == "code") return h("pre", {tabindex: 0}, content)
  if (kind == "table") {
    const rows = content.map((row, i) => h("tr", {}, row.map((cell) => h(i ? "td" : "th", {}, cell))))
    return h("div", {class: "table", tabindex: 0}, h("table", {}, rows))
  }
  if (kind == "figures") {
    const row = ([name, value, help]) => h("div", {title: help}, h("dt", {}, name), h("dd", {}, value))
    return h("dl", {}, content.map(row))
  }
  return h("p", {class: kind}, content)
}
