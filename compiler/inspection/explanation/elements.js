"use strict";
// What every view is built from. Names reach the page as text nodes alone, so they stay text.
const ROW = 18;
const byId = (id) => document.getElementById(id);
const sum = (list, measure) => list.reduce((total, entry) => total + measure(entry), 0);
const largest = (list, measure) => list.reduce((most, entry) => Math.max(most, measure(entry)), 0);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// `units` lists each unit with its size, the largest first.
function scaled(amount, units) {
  const [unit, size] = units.find(([, size]) => amount >= size) ?? units.at(-1);
  return `${Number((amount / size).toPrecision(3))} ${unit}`;
}
const duration = (seconds) => scaled(seconds, [["s", 1], ["ms", 1e-3], ["µs", 1e-6], ["ns", 1e-9]]);
const bytes = (count) => scaled(count, [["GB", 1e9], ["MB", 1e6], ["kB", 1e3], ["bytes", 1]]);

function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// A name is cut at its start if it is too long, since names differ at their ends.
function ending(text, className = "") {
  const made = element("span", `ending ${className}`, Object.assign(element("bdi", "", text), { dir: "ltr" }));
  made.title = text;
  return made;
}

// The colours of some parts, side by side, as a CSS background.
function stripes(shown) {
  const edge = (at) => percent(at / shown.length);
  const stops = shown.map(({ colour }, at) => `${colour} ${edge(at)} ${edge(at + 1)}`);
  return `linear-gradient(to right, ${stops.join(", ")})`;
}

// A label in the colours of some parts.
function chip(shown, text = "") {
  const made = element("span", "chip", text);
  made.style.background = stripes(shown);
  made.title = shown.map((part) => part.name).join(", ");
  return made;
}

// A text over a bar that fills the share `length` of its width.
function bar(text, length) {
  const made = element("span", "bar", text);
  made.style.setProperty("--length", percent(length || 0));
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
