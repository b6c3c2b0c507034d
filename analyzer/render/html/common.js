// What every part of the page uses. Users' text only ever becomes text nodes, never markup.
"use strict";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

// An attribute whose value is a function is an event listener.
const element = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const muted = (text) => element("p", { class: "muted" }, text);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

// How many of the sorted values from `first` up to `end` are at most `limit`, plus `first`.
function countUpTo(values, limit, first = 0, end = values.length) {
  while (first < end) {
    const middle = (first + end) >>> 1;
    if (values[middle] <= limit) first = middle + 1;
    else end = middle;
  }
  return first;
}

const words = {
  count: (count) => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ","),
  number: (value) => (Math.abs(value) >= 99.95 ? words.count(value) : value.toPrecision(3)),
  share: (share) => `${Math.round(100 * share)}%`,

  scaled(value, units) {
    let unit = 0;
    for (; unit + 1 < units.length && Math.abs(value) >= 999.5; unit++) value /= 1000;
    return `${unit ? words.number(value) : words.count(value)} ${units[unit]}`;
  },
  duration: (ns) => words.scaled(ns, ["ns", "us", "ms", "s"]),
  bytes: (bytes) => words.scaled(bytes, ["B", "kB", "MB", "GB", "TB", "PB"]),

  // With enough digits to tell apart moments that are `stepNs` apart.
  moment(ns, stepNs) {
    const [unit, scale] = Math.max(Math.abs(ns), stepNs * 10) >= 1e9 ? ["s", 1e9] : ["ms", 1e6];
    const digits = Math.ceil(Math.log10(scale / Math.max(stepNs, 1)) - 1e-9);
    return `${(ns / scale).toFixed(Math.max(digits, 0))} ${unit}`;
  },
};

const tooltip = {
  show(event, title, lines) {
    const node = document.getElementById("tooltip");
    const texts = lines.map((line) => element("div", {}, line));
    node.replaceChildren(element("b", {}, title.slice(0, 300)), ...texts);
    node.hidden = false;
    node.style.left = "0";
    const beside = (at, size, room) =>
      `${Math.max(0, at + size + 30 > room ? at - size - 14 : at + 14)}px`;
    node.style.left = beside(event.clientX, node.offsetWidth, innerWidth);
    node.style.top = beside(event.clientY, node.offsetHeight, innerHeight);
  },
  hide() {
    document.getElementById("tooltip").hidden = true;
  },
};

// Attributes that give an element a tooltip.
const hinted = (title, lines) => ({
  pointermove: (event) => tooltip.show(event, title, lines),
  pointerleave: tooltip.hide,
});

// Clears a canvas to its size on the page. Returns a context that draws in CSS pixels.
function beginDrawing(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const style = getComputedStyle(canvas);
  const names = ["card", "band", "line", "ink", "muted", "accent"];
  const theme = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  return { pen, width, height, theme };
}

const darkScheme = matchMedia("(prefers-color-scheme: dark)");

// Calls `draw` whenever the element's size or the colour scheme changes.
function keepDrawn(node, draw) {
  new ResizeObserver(() => node.isConnected && draw()).observe(node);
  const onScheme = () =>
    node.isConnected ? draw() : darkScheme.removeEventListener("change", onScheme);
  darkScheme.addEventListener("change", onScheme);
}
