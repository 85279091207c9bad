// The graph, one picture at a time. The places are in the data; boxes are HTML, over an SVG of the arrows.
const MARGIN = 24;
const SMALLEST_READABLE = 0.7;
const ZOOM_STEP = 1.25;
const LEAST_DRAG = 5; // A press that moves by fewer pixels is a click.
const viewport = byId("viewport");
let picture = null;
let drawn = { boxes: [], arrows: [] };
let zoom = 1;
let dragged = 0;

// An item is shown in its own picture if it has one, and else in the picture that it is drawn in.
for (const found of data.pictures) {
  for (const [id] of found.frames) items[id].picture = found;
  for (const [id, , side] of found.boxes) if (side === "inside") items[id].picture = found;
}
for (const found of data.pictures) items[found.module].picture = found;
for (const port of [...inputs, ...outputs]) port.picture = root.picture;

function placed(made, item, [left, top, width, height]) {
  Object.assign(made.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  made.onclick = () => {
    if (dragged < LEAST_DRAG) go("graph", item);
  };
  return { item, made };
}

const timeLabel = (item) => element("span", "number", item.seconds ? duration(item.seconds) : "");

function drawFrame([id, place]) {
  const module = items[id];
  const caption = element("div", "caption", ending(module.label), timeLabel(module));
  return placed(element("div", "frame", caption), module, place);
}

function drawBox([id, place, side, source], slowest) {
  const item = items[id];
  const line = (...children) => element("div", "", ...children);
  const shape = ending(showResult(source === null ? item.result : items[source].result), "shape");
  if (side !== "inside") {
    const role = item.parent ? { before: "from", after: "to" }[side] : item.op;
    const title = line(element("span", "faint", role), ending(item.label));
    return placed(element("div", "box neighbour", title, line(shape)), item, place);
  }

  const box = element("div", "box");
  if (item.isModule) {
    box.classList.add("folded");
    box.append(line(ending(item.label, "title"), ...marks(item), timeLabel(item)));
    box.append(line(element("span", "faint", totalsOf(item))));
  } else {
    box.classList.toggle("vanishes", item.groups.some((group) => group.vanishes));
    box.append(line(element("span", `title kind ${item.groups.at(-1).kind}`, item.op), ...marks(item), timeLabel(item)));
    box.append(line(ending(item.label, "faint")));
  }
  box.append(line(shape, element("span", "placing", placingOf(item))));
  box.style.setProperty("--warmth", percent(slowest && item.seconds / slowest));
  if (partsIn(item).length) box.style.backgroundImage = stripes(partsIn(item));
  if (item.refusal) box.title = item.refusal;
  return placed(box, item, place);
}

// In which parts an item runs, in a word or three.
function placingOf(item) {
  const own = partsIn(item).filter((part) => part !== host);
  const words = own.length > 1 ? [counted(own.length, "part")] : own.map((part) => part.name);
  if (partsIn(item).includes(host)) words.push(host.name);
  return words.join(", ");
}

function totalsOf(module) {
  return counted(module.nodes.length, "node") + (module.weights >= 1000 ? `, ${bytes(module.weights)}` : "");
}

function drawArrow([tail, head, points]) {
  const [start, ...spline] = points.slice(0, -1);
  const [[baseX, baseY], tip] = points.slice(-2);
  // The head is a triangle that is as wide as it is long.
  const acrossX = (tip[1] - baseY) / 2;
  const acrossY = (baseX - tip[0]) / 2;
  const shapes = {
    shaft: `M${start} C${spline.join(" ")}`,
    head: `M${tip} L${baseX + acrossX},${baseY + acrossY} L${baseX - acrossX},${baseY - acrossY} Z`,
  };
  const svgElement = (tag) => document.createElementNS(byId("arrows").namespaceURI, tag);
  const made = svgElement("g");
  for (const [className, outline] of Object.entries(shapes)) {
    const path = made.appendChild(svgElement("path"));
    path.setAttribute("class", className);
    path.setAttribute("d", outline);
  }
  return { ends: [tail, head].map((at) => items[picture.boxes[at][0]]), made };
}

function drawPicture() {
  const [, , width, height] = picture.bounds;
  const inside = picture.boxes.filter(([, , side]) => side === "inside");
  const slowest = largest(inside, ([id]) => items[id].seconds);
  const frames = picture.frames.map(drawFrame);
  const boxes = picture.boxes.map((box) => drawBox(box, slowest));
  drawn = { boxes: [...frames, ...boxes], arrows: picture.arrows.map(drawArrow) };
  const elements = (list) => list.map((entry) => entry.made);
  byId("arrows").replaceChildren(...elements(drawn.arrows));
  byId("picture").replaceChildren(...elements(frames), byId("arrows"), ...elements(boxes));
  Object.assign(byId("picture").style, { width: `${width}px`, height: `${height}px` });

  const module = items[picture.module];
  const steps = [...ancestors(module), module].map((step) => {
    return Object.assign(element("button", "plain", ending(step.label)), { onclick: () => go("graph", step) });
  });
  byId("trail").replaceChildren(...steps);

  setZoom(Math.max(SMALLEST_READABLE, Math.min(1, (viewport.clientWidth - 2 * MARGIN) / width)));
  // A wide picture starts at its first row, wherever that lies.
  const first = boxes.reduce((best, box) => (box.made.offsetTop < best.made.offsetTop ? box : best), boxes[0]);
  first?.made.scrollIntoView({ inline: "center" });
  viewport.scrollTop = 0;
}

// What is in the middle of the view stays there.
function setZoom(wanted) {
  const middleX = (viewport.scrollLeft + viewport.clientWidth / 2) / zoom;
  const middleY = (viewport.scrollTop + viewport.clientHeight / 2) / zoom;
  zoom = Math.min(2, Math.max(0.05, wanted));
  byId("picture").style.zoom = zoom;
  viewport.scrollTo(middleX * zoom - viewport.clientWidth / 2, middleY * zoom - viewport.clientHeight / 2);
}

function isInView(made) {
  const inner = made.getBoundingClientRect();
  const outer = viewport.getBoundingClientRect();
  const fitsAcross = inner.left >= outer.left && inner.right <= outer.right;
  return fitsAcross && inner.top >= outer.top && inner.bottom <= outer.bottom;
}

function showGraph(item) {
  if (picture !== item.picture) {
    picture = item.picture;
    drawPicture();
  }
  for (const arrow of drawn.arrows) arrow.made.classList.toggle("chosen", arrow.ends.includes(item));
  for (const box of drawn.boxes) {
    box.made.classList.toggle("chosen", box.item === item);
    if (box.item !== item || isInView(box.made)) continue;
    box.made.scrollIntoView({ block: item.isModule ? "start" : "center", inline: "center" });
  }
}

viewport.classList.toggle("split", Boolean(data.backEnd));
byId("smaller").onclick = () => setZoom(zoom / ZOOM_STEP);
byId("larger").onclick = () => setZoom(zoom * ZOOM_STEP);
byId("fit").onclick = () => {
  const [, , width, height] = picture.bounds;
  setZoom(Math.min(1, (viewport.clientWidth - 2 * MARGIN) / width, (viewport.clientHeight - 2 * MARGIN) / height));
};
viewport.onpointerdown = () => (dragged = 0);
viewport.onpointermove = (event) => {
  const isDragging = event.buttons === 1 && event.pointerType === "mouse";
  if (!isDragging) return;
  viewport.scrollBy(-event.movementX, -event.movementY);
  dragged += Math.hypot(event.movementX, event.movementY);
};
viewport.onwheel = (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  setZoom(zoom * ZOOM_STEP ** -Math.sign(event.deltaY));
};
