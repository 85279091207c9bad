// The page's data as objects. An item is a node, an input, an output or a module; each has the `nodes` that it holds.
const data = JSON.parse(byId("data").textContent);
const isTimed = data.kernels.length > 0;
const totalSeconds = sum(data.kernels, (kernel) => kernel.seconds);
const shareOf = (seconds) => seconds / (totalSeconds || 1);
const secondsOf = (list) => sum(list, (item) => item.seconds);
const slowestFirst = (list) => list.toSorted((a, b) => b.seconds - a.seconds);

const items = data.labels.map((label, id) => {
  return { id, label, name: label, result: data.results[id], parent: null, children: [], nodes: [], seconds: 0 };
});
const unclaimed = [...items];
const nodes = unclaimed.splice(0, data.nodes.length);
const inputs = unclaimed.splice(0, data.inputs.length);
const outputs = unclaimed.splice(0, data.outputs.length);
const modules = unclaimed;
const root = modules[0];

for (const node of nodes) {
  [node.name, node.op] = data.nodes[node.id];
  Object.assign(node, { nodes: [node], seconds: data.seconds[node.id], weights: data.weights[node.id] });
  Object.assign(node, { groups: [], kernels: [], misses: [], remarks: [], parts: [] });
}
for (const group of data.groups) for (const id of group.nodes) nodes[id].groups.push(group);
for (const [rewrite, id, reason] of data.misses) nodes[id].misses.push(`${rewrite} did not fire: ${reason}`);
for (const remark of data.remarks) for (const id of remark.nodes) nodes[id].remarks.push(remark);
for (const kernel of data.kernels) for (const id of kernel.nodes) nodes[id].kernels.push(kernel);

// Each hue is the golden angle from the one before, so parts that follow each other look unlike. The host is grey.
const parts = data.parts.map(([name, ids], at) => {
  const hue = (250 + 137.5 * at) % 360;
  const colour = `light-dark(oklch(0.89 0.08 ${hue}), oklch(0.38 0.08 ${hue}))`;
  return { name, colour, nodes: ids.map((id) => nodes[id]) };
});
const refusals = data.refusals.map(([reason, ids]) => ({ reason, nodes: ids.map((id) => nodes[id]) }));
const host = { name: "host", colour: "var(--host)", nodes: refusals.flatMap((refusal) => refusal.nodes) };
for (const part of [...parts, host]) for (const node of part.nodes) node.parts.push(part);
for (const refusal of refusals) for (const node of refusal.nodes) node.refusal = refusal.reason;

inputs.forEach((input, at) => {
  Object.assign(input, { op: "input", declared: data.inputs[at], timedShape: data.timedShapes[at] });
});
outputs.forEach((output, at) => Object.assign(output, { op: "output", declared: data.outputs[at] }));

// A module comes before the modules in it.
root.label = root.name = data.title;
modules.forEach((module, at) => {
  module.isModule = true;
  module.children = data.children[at].map((id) => items[id]);
  for (const child of module.children) child.parent = module;
  if (module.parent && module.parent !== root) module.name = `${module.parent.name}/${module.label}`;
});
for (const module of modules.toReversed()) {
  module.nodes = module.children.flatMap((child) => child.nodes);
  module.seconds = secondsOf(module.children);
  module.weights = sum(module.children, (child) => child.weights);
}

// The modules around an item, the root first.
const ancestors = (item) => (item.parent ? [...ancestors(item.parent), item.parent] : []);
const partsIn = (item) => [...new Set(item.nodes.flatMap((node) => node.parts))];
const remarksIn = (item) => [...new Set(item.nodes.flatMap((node) => node.remarks))];

function showSizes(sizes) {
  if (sizes.length === 1) return `[${sizes[0]}]`; // A number alone would not look like a shape.
  return sizes.join("×") || "scalar";
}

// Most tensors are float32, so only other types are named.
function showResult(result) {
  if (!result) return "";
  return showSizes(result.sizes) + (result.dtype === "float32" ? "" : ` ${result.dtype}`);
}

// A node's path from the root. Its own name may not say which module it is in.
const pathOf = (node) => (node.parent === root ? node.label : `${node.parent.name}/${node.label}`);
