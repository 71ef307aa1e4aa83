const PIECE_BYTES = 2 ** 21

export function render({model, el}) {
  let [file, upload] = [null, 0]
  const send = (start) => {
    const reader = new FileReader()
    const piece = {upload, start, name: file.name, size: file.size}
    reader.onload = () => model.send_msg({...piece, data: reader.result.split(",")[1] ?? ""})
    reader.readAsDataURL(file.slice(start, start + PIECE_BYTES))
  }
  const begin = (files) => {
    if (!files.length) return
    ;[file, upload] = [files[0], upload + 1]
    send(0)
  }
  model.on("msg:custom", (next) => next.upload == upload && send(next.start))

  const input = h("input", {type: "file", hidden: true, onchange: () => (begin(input.files), (input.value = ""))})
  const button = h("button", {
    title: "CSV, TSV, xlsx, Parquet or .npy, with one sample in each row. You can also drop it here.",
    onclick: () => input.click(),
    ondragover: (event) => event.preventDefault(),
    ondrop: (event) => (event.preventDefault(), begin(event.dataTransfer.files)),
  }, "Upload your own file…")
  const status = h("p", {role: "status"})
  follow(model, "status", (text) => (status.textContent = text))
  el.append(input, button, status)
}
