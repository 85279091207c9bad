"use strict";
// Names reach the page through textContent alone, so they stay text.
const data = JSON.parse(document.getElementById("data").textContent);
const ROW = 18;
const PADDING = 8;
const byId = (id) => document.getElementById(id);
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Only the rows in view exist, so a stage of 100,000 lines is as quick as a short one.
class List {
  constructor(column, count, makeRow, resized = () => {}) {
    this.count = count;
    this.makeRow = makeRow;
    this.rows = element("div", "rows");
    this.view = column.appendChild(element("div", "list", this.rows));
    this.view.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => {
      resized();
      this.draw();
    }).observe(this.view);
    this.rows.style.height = `${count * ROW}px`;
  }

  draw() {
    this.rows.style.height = `${this.count * ROW}px`;
    const first = Math.min(this.count, Math.floor(this.view.scrollTop / ROW));
    const last = Math.min(this.count, first + Math.ceil(this.view.clientHeight / ROW) + 1);
    this.rows.style.paddingTop = `${first * ROW}px`;
    this.rows.replaceChildren(...Array.from({ length: last - first }, (_, at) => this.makeRow(first + at)));
  }

  reveal(row) {
    const offset = row * ROW - this.view.scrollTop;
    if (row >= 0 && (offset < 0 || offset > this.view.clientHeight * 0.7)) {
      this.view.scrollTop = Math.max(0, row - 4) * ROW;
    }
    this.draw();
  }
}

const nodes = data.nodes.map(([name, op], id) => {
  return { id, name, op, groups: [], kernels: [], misses: [], remarks: [], share: 0 };
});
for (const group of data.groups) for (const id of group.nodes) nodes[id].groups.push(group);
for (const [rewrite, id, reason] of data.misses) nodes[id].misses.push(`${rewrite} did not fire: ${reason}`);
for (const [remark, ids] of data.remarks) for (const id of ids) nodes[id].remarks.push(remark);
for (const kernel of data.kernels) {
  for (const id of kernel.nodes) nodes[id].kernels.push(kernel);
  for (const id of kernel.charged) nodes[id].share += kernel.share / kernel.charged.length;
}
const largestShare = nodes.reduce((most, node) => Math.max(most, node.share), 1e-9);
let shown = nodes;
let chosen = null;
let related = new Set();

byId("source").textContent = data.source;
const nodeList = new List(byId("onnx"), nodes.length, (at) => {
  const node = shown[at];
  const state = node === chosen ? "chosen" : related.has(node.id) ? "lit" : "";
  const op = element("span", `kind ${node.groups.at(-1).kind}`, node.op);
  const row = element("div", `row ${state}`, op, element("span", "name", node.name));
  if (node.remarks.length) row.append(element("span", "remarked"));
  if (node.share) {
    const share = row.appendChild(element("span", "share", percent(node.share)));
    share.style.setProperty("--part", percent(node.share / largestShare));
  }
  row.title = node.name;
  row.onclick = () => choose(node);
  return row;
});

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

const stages = data.stages.map((source) => {
  const stage = { ...source, rows: [], firstRows: [], lit: [], starts: [], visited: 0, note: element("span") };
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
    row.onclick = () => owners.length && !stage.lit[stage.owners[line]] && choose(nodes[owners.at(-1)], stage);
    return row;
  }
  stage.list = new List(column, 0, makeRow, () => wrap(stage));
  return stage;
});
stages.forEach(wrap);

function light(stage, stay) {
  stage.lit = stage.sets.map((set) => chosen !== null && set.includes(chosen.id));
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
  stage.note.textContent = `${chosen ? `${lines.length} of ` : ""}${stage.lines.length.toLocaleString("en")} lines`;
  reveal(stage, stay || !longest ? -1 : longest.start);
}

function timeOf(node) {
  if (!node.kernels.length) return "No run time of its own.";
  const others = new Set(node.kernels.flatMap((kernel) => kernel.nodes).filter((id) => id !== node.id));
  const ms = 1e3 * node.kernels.reduce((sum, kernel) => sum + kernel.seconds, 0);
  const kinds = [...new Set(node.kernels.map((kernel) => kernel.kind))].join(", ");
  const shared = others.size ? `, with ${[...new Set([...others].map((id) => nodes[id].op))].join(", ")}` : "";
  return `${percent(node.share)} of the run time. It runs in ${kinds}${shared}: ${ms.toFixed(3)} ms in all.`;
}

function describe(node) {
  const lines = [element("p", "", element("b", "", node.op), " ", node.name)];
  for (const group of node.groups) {
    const by = group.by.length ? `   by ${group.by.join(", ")}` : "";
    lines.push(element("p", `kind ${group.kind}`, `${group.label}:  ${group.text.replace("->", "\u2192")}${by}`));
  }
  if (data.kernels.length) lines.push(element("p", "", timeOf(node)));
  lines.push(...node.remarks.map((remark) => element("p", "remarked", remark)));
  return [...lines, ...node.misses.map((miss) => element("p", "faint", miss))];
}

function choose(node, from = null) {
  chosen = node;
  related = new Set(node ? node.groups.flatMap((group) => group.nodes) : []);
  const hint = element("p", "", "Select a node, or a line of any stage, to see what it became. The arrow keys move on.");
  const general = node ? [] : data.remarks.filter(([, ids]) => !ids.length).map(([remark]) => remark);
  const notes = [...data.notes, ...general].map((note) => element("p", "faint", note));
  byId("details").replaceChildren(...(node ? describe(node) : [hint]), ...notes);
  for (const stage of stages) light(stage, stage === from);
  nodeList.reveal(shown.indexOf(node));
  if (node) history.replaceState(null, "", `#${node.id}`);
}

function filter() {
  const wanted = byId("search").value.toLowerCase();
  const ofGroup = (group) => (group.kind === "KEPT" ? [group.label, group.text] : group.by);
  const words = (node) => [node.name, node.op, ...node.groups.flatMap(ofGroup), ...node.remarks].join(" ").toLowerCase();
  shown = nodes.filter((node) => words(node).includes(wanted));
  if (byId("slowest").checked) shown.sort((a, b) => b.share - a.share);
  nodeList.count = shown.length;
  nodeList.view.scrollTop = 0;
  nodeList.draw();
}

byId("search").oninput = byId("slowest").onchange = filter;
byId("order").hidden = !data.kernels.length;
document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = step && shown[shown.indexOf(chosen) + step];
  if (next) {
    event.preventDefault();
    choose(next);
  }
});

const seconds = data.kernels.reduce((sum, kernel) => sum + kernel.seconds, 0);
document.title = byId("title").textContent = data.title;
byId("totals").textContent = `${nodes.length} nodes besides constants${seconds ? `, ${(1e3 * seconds).toFixed(2)} ms a run` : ""}`;
const follow = () => choose(/^#\d+$/.test(location.hash) ? (nodes[location.hash.slice(1)] ?? null) : null);
window.addEventListener("hashchange", follow);
follow();
