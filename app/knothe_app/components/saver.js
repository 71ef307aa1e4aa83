export function render({model}) {
  model.on("msg:custom", ({name, content}) => download(new Blob([content]), name))
}
