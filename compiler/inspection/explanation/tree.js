// The list on the left: the modules with their totals, or the nodes that a filter lets through.
const INDENT = 12;
const unfolded = new Set([root]);
let matches = null;
let treeRows = [];

function treeRow(at) {
  const { item, depth } = treeRows[at];
  const isRelated = chosen.groups?.some((group) => item.groups?.includes(group));
  const row = element("div", `row ${item === chosen ? "chosen" : isRelated ? "lit" : ""}`);
  row.style.paddingLeft = `${6 + depth * INDENT}px`;
  row.onclick = () => go(tab === "summary" ? "graph" : tab, item);
  if (item.isModule) {
    const handle = element("span", "handle", unfolded.has(item) ? "▾" : "▸");
    handle.onclick = (event) => {
      event.stopPropagation();
      if (!unfolded.delete(item)) unfolded.add(item);
      listTree();
    };
    const count = element("span", "count faint", counted(item.nodes.length, "node"));
    row.append(handle, ending(item.label), ...marks(item), count);
  } else {
    const op = element("span", `kind ${item.groups.at(-1).kind}`, item.op);
    row.append(op, ending(matches ? pathOf(item) : item.label, "faint"), ...marks(item));
  }
  if (data.backEnd) row.append(partsIn(item).length ? chip(partsIn(item)) : element("span", "chip"));
  if (isTimed) row.append(bar(item.seconds ? percent(shareOf(item.seconds)) : "", shareOf(item.seconds)));
  return row;
}
const treeList = new List(byId("tree"), 0, treeRow);

// The small signs beside an item's name, in the list and in the graph.
function marks(item) {
  const remarks = remarksIn(item).map((remark) => remark.note);
  return remarks.length ? [Object.assign(element("span", "remarked"), { title: remarks.join("\n") })] : [];
}

function listTree() {
  const ordered = (list) => (byId("slowest").checked ? slowestFirst(list) : list);
  function rowsOf(item, depth) {
    const inner = unfolded.has(item) ? ordered(item.children) : [];
    return [{ item, depth }, ...inner.flatMap((child) => rowsOf(child, depth + 1))];
  }
  treeRows = ordered(matches ?? root.children).flatMap((item) => rowsOf(item, 0));
  treeList.count = treeRows.length;
  treeList.draw();
}

const treePosition = (item) => treeRows.findIndex((row) => row.item === item);

function showInTree(item) {
  for (const module of [...ancestors(item), item]) if (module.isModule) unfolded.add(module);
  listTree();
  treeList.reveal(treePosition(item));
}

// Lists only these nodes, or with null the whole tree again.
function listOnly(found) {
  matches = found;
  treeList.view.scrollTop = 0;
  listTree();
}

function wordsOf(node) {
  const ofGroup = (group) => (group.kind === "KEPT" ? [group.label, group.text] : group.by);
  const remarks = node.remarks.map((remark) => remark.note);
  const placing = [...node.parts.map((part) => part.name), node.refusal];
  const words = [node.name, pathOf(node), node.op, ...node.groups.flatMap(ofGroup), ...remarks, ...placing];
  return words.join(" ").toLowerCase();
}

byId("search").oninput = () => {
  const wanted = byId("search").value.toLowerCase();
  listOnly(wanted ? nodes.filter((node) => wordsOf(node).includes(wanted)) : null);
};
byId("slowest").onchange = listTree;
byId("order").hidden = !isTimed;

// A module that holds most of the model starts open, so that the first screen shows the stack of layers.
for (const module of modules) {
  if (module.nodes.length > nodes.length / 2) unfolded.add(module);
}
