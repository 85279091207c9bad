// The text of the stages, side by side. It is most of the page's bytes, so it is read when it is first shown.
const PADDING = 8;
let stages = null;

function characterWidth() {
  const sample = document.body.appendChild(element("span", "list", "0".repeat(100)));
  sample.style.position = "absolute";
  const width = sample.scrollWidth / 100;
  sample.remove();
  return width;
}
const CHARACTER = characterWidth();

// A line as rows of at most `width` characters, broken at spaces where it can be, and indented after the first.
function wrapped(line, width) {
  const indent = " ".repeat(Math.min(line.search(/\S|$/) + 4, width >> 1));
  const rows = [];
  while (line.length > width) {
    const space = line.lastIndexOf(" ", width);
    const end = space > indent.length + width / 4 ? space : width;
    rows.push(line.slice(0, end));
    line = indent + line.slice(end).trimStart();
  }
  return [...rows, line];
}

function wrap(stage) {
  const width = Math.floor((stage.list.view.clientWidth - 2 * PADDING) / CHARACTER);
  if (width < 8 || width === stage.width) return;
  const top = stage.rows[Math.floor(stage.list.view.scrollTop / ROW)]?.line ?? 0;
  stage.width = width;
  stage.rows = [];
  stage.firstRows = stage.lines.map((text, line) => {
    const first = stage.rows.length;
    for (const part of wrapped(text, width)) stage.rows.push({ line, text: part });
    return first;
  });
  stage.list.count = stage.rows.length;
  stage.list.draw();
  stage.list.view.scrollTop = stage.firstRows[top] * ROW;
}

const reveal = (stage, line) => stage.list.reveal(stage.firstRows[line] ?? -1);

function makeStage(source) {
  const stage = { ...source, rows: [], firstRows: [], lit: [], starts: [], visited: 0, note: element("span", "faint") };
  stage.next = element("button", "", "next");
  stage.next.onclick = () => reveal(stage, stage.starts[++stage.visited % stage.starts.length]);
  const column = element("section", "column", element("h2", "", stage.name, stage.note, stage.next));
  column.id = stage.name;
  byId("columns").append(column);

  const toggle = Object.assign(element("input"), { type: "checkbox", checked: true });
  toggle.onchange = () => (column.hidden = !toggle.checked);
  byId("shown").append(element("label", "", toggle, stage.name));

  function makeRow(at) {
    const { line, text } = stage.rows[at];
    const owners = stage.sets[stage.owners[line]];
    const row = element("div", stage.lit[stage.owners[line]] ? "row lit" : "row", text);
    if (owners.length) row.onclick = () => go("stages", nodes[owners.at(-1)], stage);
    return row;
  }
  stage.list = new List(column, 0, makeRow, () => wrap(stage));
  return stage;
}

function light(stage, wanted, stay) {
  stage.lit = stage.sets.map((set) => set.some((id) => wanted.has(id)));
  const lines = stage.owners.flatMap((owner, at) => (stage.lit[owner] ? [at] : []));
  const runs = [];
  for (const line of lines) {
    if (runs.at(-1)?.end === line) runs.at(-1).end++;
    else runs.push({ start: line, end: line + 1 });
  }
  // The longest run is the computation; the others are mostly its constants and buffers.
  const longest = runs.reduce((best, run) => (run.end - run.start >= best.end - best.start ? run : best), runs[0]);
  stage.starts = runs.map((run) => run.start);
  stage.visited = runs.indexOf(longest);
  stage.next.hidden = runs.length < 2;
  const lit = wanted.size ? `${lines.length.toLocaleString("en")} of ` : "";
  stage.note.textContent = lit + counted(stage.lines.length, "line");
  reveal(stage, stay || !longest ? -1 : longest.start);
}

// The stage in which the item was clicked does not scroll.
function showStages(item, clicked) {
  if (!stages) {
    stages = JSON.parse(byId("listings").textContent).map(makeStage);
    stages.forEach(wrap);
    if (!stages.length) byId("shown").append("The model does not reach the torch stage. The summary says why.");
  }
  const wanted = new Set(item === root ? [] : item.nodes.map((node) => node.id));
  for (const stage of stages) light(stage, wanted, stage === clicked);
}
