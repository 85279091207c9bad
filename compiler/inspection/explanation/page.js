// Which view is on show and which item is chosen, and what is said of that item. The address holds both: #graph/12.
const VIEWS = { summary: showSummary, graph: showGraph, stages: showStages };
let tab = "summary";
let chosen = root;

const paragraph = (className, ...children) => element("p", className, ...children);
const timeShare = (item) => `${duration(item.seconds)}, ${percent(shareOf(item.seconds))} of the run time.`;

function timeOf(node) {
  if (!node.kernels.length) return "No run time of its own.";
  const others = node.kernels.flatMap((kernel) => kernel.nodes).filter((id) => id !== node.id);
  const kinds = [...new Set(node.kernels.map((kernel) => kernel.kind))].join(", ");
  const shared = others.length ? `, with ${[...new Set(others.map((id) => nodes[id].op))].join(", ")}` : "";
  const where = `It runs in ${kinds}${shared}: ${duration(secondsOf(node.kernels))} in all.`;
  return node.seconds ? `${timeShare(node)} ${where}` : where;
}

function describeNode(node) {
  const lines = [paragraph("", element("b", "", node.op), " ", node.name)];
  if (node.result) lines[0].append(element("span", "faint", `   ${node.result.dtype}, ${showSizes(node.result.sizes)}`));
  if (node.refusal) lines.push(paragraph("", chip([host], host.name), `  ${node.refusal}`));
  const own = node.parts.filter((part) => part !== host);
  if (own.length) lines.push(paragraph("", ...own.flatMap((part) => [chip([part], part.name), " "])));
  for (const group of node.groups) {
    const by = group.by.length ? `   by ${group.by.join(", ")}` : "";
    lines.push(paragraph(`kind ${group.kind}`, `${group.label}:  ${group.text.replace("->", "→")}${by}`));
  }
  if (isTimed) lines.push(paragraph("", timeOf(node)));
  return lines;
}

function describeModule(module) {
  const lines = [paragraph("", element("b", "", module.name), `   ${totalsOf(module)}`)];
  if (isTimed && module !== root) lines.push(paragraph("", timeShare(module)));
  const ops = [...Map.groupBy(module.nodes, (node) => node.op)].sort(([, a], [, b]) => b.length - a.length);
  return [...lines, paragraph("faint", ops.map(([op, found]) => `${found.length} ${op}`).join(", "))];
}

function describe(item) {
  if (item.declared) return [paragraph("", element("b", "", item.op), ` ${item.name}   ${item.declared}`)];
  const own = remarksIn(item);
  const remarks = data.remarks.filter((remark) => own.includes(remark));
  return [
    ...(item.isModule ? describeModule(item) : describeNode(item)),
    ...remarks.map((remark) => paragraph("remarked", remark.note)),
    ...(item.misses ?? []).map((miss) => paragraph("faint", miss)),
  ];
}

function show(wantedTab, item, clickedStage = null) {
  tab = wantedTab;
  chosen = item;
  for (const button of byId("tabs").children) {
    button.classList.toggle("current", button.value === tab);
    byId(button.value).hidden = button.value !== tab;
  }
  byId("details").hidden = tab === "summary";
  byId("details").replaceChildren(...describe(item));
  showInTree(item);
  VIEWS[tab](item, clickedStage);
}

// The browser's Back button returns to the view or the picture before.
function go(wantedTab, item, clickedStage = null) {
  const isElsewhere = wantedTab !== tab || (tab === "graph" && item.picture !== picture);
  history[isElsewhere ? "pushState" : "replaceState"](null, "", `#${wantedTab}/${item.id}`);
  show(wantedTab, item, clickedStage);
}

function followAddress() {
  const [, wantedTab = "summary", id] = location.hash.match(/^#(summary|graph|stages)(?:\/(\d+))?$/) ?? [];
  show(wantedTab, items[id] ?? root);
}

for (const button of byId("tabs").children) button.onclick = () => go(button.value, chosen);
document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = tab !== "summary" && step && treeRows[treePosition(chosen) + step];
  if (next) {
    event.preventDefault();
    go(tab, next.item);
  }
});

document.title = byId("title").textContent = data.title;
if (isTimed) {
  const timed = inputs.filter((input) => input.timedShape);
  const sizes = timed.map((input) => `${input.name} ${showSizes(input.timedShape)}`).join(", ");
  byId("totals").textContent = `${duration(totalSeconds)} a run${sizes ? `, on ${sizes}` : ""}`;
}
window.addEventListener("popstate", followAddress);
followAddress();
