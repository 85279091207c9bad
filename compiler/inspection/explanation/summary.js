// The first view: what was run, where its time goes, and what could be better.
const MOST_ROWS = 8;
const SLOWEST_NODES = 5;

// A titled table. Each column is a CSS width, and each row has `cells`, and `nodes` if a click should list them.
function table(id, title, columns, rows, remark = "") {
  const grid = element("div", "table");
  grid.style.gridTemplateColumns = columns;
  for (const [at, { cells, nodes: listed, filter }] of rows.entries()) {
    const spans = cells.map((cell) => (cell instanceof Node ? cell : element("span", "", cell)));
    const line = element("div", "line", ...spans);
    line.hidden = at >= MOST_ROWS;
    if (listed?.length) {
      line.classList.add("link");
      line.onclick = () => visit(listed, filter);
    }
    grid.append(line);
  }
  const card = element("section", "card", element("h3", "", title, element("span", "faint", remark)), grid);
  card.id = id;
  card.hidden = !rows.length;
  if (rows.length > MOST_ROWS) {
    const more = card.appendChild(element("button", "plain", `${rows.length - MOST_ROWS} more`));
    more.onclick = () => {
      for (const line of grid.children) line.hidden = false;
      more.remove();
    };
  }
  return card;
}

// Shows the slowest of some nodes in the graph, and all of them in the list.
function visit(listed, filter = "") {
  byId("search").value = filter;
  listOnly(filter ? listed : null);
  go("graph", slowestFirst(listed)[0]);
}

const number = (text) => element("span", "number", text);

function timeCells(seconds) {
  return seconds ? [number(duration(seconds)), bar(percent(shareOf(seconds)), shareOf(seconds))] : [];
}
const TIME_COLUMNS = isTimed ? "auto 90px" : "";

function figures() {
  const figure = (value, meaning) => element("div", "figure", element("b", "", value), element("span", "faint", meaning));
  const after = data.nodesAfter === null ? "" : `; ${data.nodesAfter.toLocaleString("en")} once optimised`;
  const all = element("div", "figures");
  if (isTimed) {
    const how = `a run, in ${counted(data.kernels.length, "kernel")} on ${counted(data.threads, "thread")}`;
    all.append(figure(duration(totalSeconds), how));
  }
  all.append(figure(counted(nodes.length, "node"), `besides constants${after}`));
  all.append(figure(bytes(root.weights), "of weights and other constants"));
  return all;
}

function portsTable() {
  const rows = [...inputs, ...outputs].map((port) => {
    const sizes = port.timedShape ?? port.result?.sizes;
    const shown = isTimed && sizes ? element("b", "", showSizes(sizes)) : "";
    return { cells: [element("span", "faint", port.op), ending(port.name), port.declared, shown] };
  });
  const remark = isTimed ? "as declared, and with the sizes that all times and shapes here are for" : "";
  return table("ports", "Inputs and outputs", "auto minmax(0, max-content) auto 1fr", rows, remark);
}

function remarksTable() {
  const rows = data.remarks.map((remark) => {
    const listed = remark.nodes.map((id) => nodes[id]);
    const size = number(remark.result_bytes ? `${bytes(remark.result_bytes)} of results` : "");
    const cells = [element("span", "remarked", remark.note), number(counted(remark.places, "place")), size];
    cells.push(...timeCells(remark.seconds));
    return { cells, nodes: listed, filter: remark.note };
  });
  const order = `by ${isTimed ? "the time of their nodes, and then " : ""}the size of their results`;
  return table("remarks", "Remarks", `1fr auto auto ${TIME_COLUMNS}`, rows, order);
}

// A row for each entry of a map from names to nodes.
function totalRows(found) {
  return [...found].map(([name, listed]) => {
    const cells = [name, number(counted(listed.length, "node")), ...timeCells(secondsOf(listed))];
    return { cells, nodes: listed, filter: name, seconds: secondsOf(listed) };
  });
}

function opsTable() {
  const rows = totalRows(Map.groupBy(nodes, (node) => node.op)).sort((a, b) => b.nodes.length - a.nodes.length);
  const uncharged = secondsOf(data.kernels.filter((kernel) => !kernel.nodes.length));
  if (uncharged) rows.push({ cells: ["steps that belong to no node", "", ...timeCells(uncharged)], seconds: uncharged });
  return table("ops", isTimed ? "Time by op" : "Ops", `1fr auto ${TIME_COLUMNS}`, slowestFirst(rows));
}

function slowestTable() {
  const slowest = slowestFirst(nodes.filter((node) => node.seconds)).slice(0, SLOWEST_NODES);
  const rows = slowest.map((node) => {
    return { cells: [node.op, ending(pathOf(node), "faint"), ...timeCells(node.seconds)], nodes: [node] };
  });
  return table("slowest-nodes", "Slowest nodes", `auto minmax(0, 1fr) ${TIME_COLUMNS}`, rows);
}

function fatesTable() {
  const rows = [...Map.groupBy(data.groups, (group) => group.label)].map(([label, groups]) => {
    const listed = [...new Set(groups.flatMap((group) => group.nodes))].map((id) => nodes[id]);
    const cells = [element("span", `kind ${groups[0].kind}`, label), number(counted(listed.length, "node"))];
    return { cells, nodes: listed, filter: label };
  });
  return table("fates", "What becomes of the nodes", "1fr auto", rows);
}

function partsTables() {
  const row = (title, name, listed) => {
    const cells = [title, number(counted(listed.length, "node")), ...timeCells(secondsOf(listed))];
    return { cells, nodes: listed, filter: name, seconds: secondsOf(listed) };
  };
  const shown = host.nodes.length ? [host, ...parts] : parts;
  const partRows = shown.map((part) => row(element("span", "", chip([part], part.name)), part.name, part.nodes));
  const hostRows = refusals.map(({ reason, nodes: listed }) => {
    const ops = [...new Set(listed.map((node) => node.op))].join(", ");
    return row(element("span", "", reason, " ", element("span", "faint", `(${ops})`)), reason, listed);
  });
  const columns = `1fr auto ${TIME_COLUMNS}`;
  const remark = isTimed ? "with the time that their nodes take here, unsplit" : "";
  return [
    table("parts", `For ${data.backEnd}: ${counted(parts.length, "part")}`, columns, partRows, remark),
    table("refusals", "Left on the host", columns, slowestFirst(hostRows)),
  ];
}

function showSummary() {
  if (byId("summary").hasChildNodes()) return;
  const notes = data.notes.map((note) => element("p", "note", note));
  const halves = element("div", "halves", opsTable(), fatesTable());
  byId("summary").append(figures(), ...notes, portsTable(), ...partsTables(), remarksTable(), slowestTable(), halves);
}
