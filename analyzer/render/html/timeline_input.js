// Connects the pointer, the wheel and the keyboard to a Viewer.
"use strict";

const DRAG_THRESHOLD = 4;

const KEYS = {
  w: (viewer) => viewer.zoomIn(),
  s: (viewer) => viewer.zoomOut(),
  a: (viewer) => viewer.panBy(-80),
  d: (viewer) => viewer.panBy(80),
  f: (viewer) => viewer.fit(),
  0: (viewer) => viewer.showAll(),
  "/": (viewer) => viewer.search.focus(),
  arrowleft: (viewer) => viewer.step(-1),
  arrowright: (viewer) => viewer.step(1),
  escape: (viewer) => viewer.deselect(),
};
Object.assign(KEYS, { "+": KEYS.w, "=": KEYS.w, "-": KEYS.s });

function bindKeys(viewer) {
  viewer.node.ownerDocument.onkeydown = (event) => {
    const action = KEYS[event.key.toLowerCase()];
    const isActive = viewer.node.contains(event.target) || viewer.node.matches(":hover");
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select");
    if (!action || !isActive || isTaken) return;
    event.preventDefault();
    action(viewer);
  };
  viewer.search.oninput = () => viewer.highlight(viewer.search.value);
  viewer.search.addEventListener("keydown", (event) => event.key === "Enter" && viewer.showMatch(event.shiftKey ? -1 : 1));
}

// A plain wheel is left to scroll the lanes and the page.
function bindWheel(viewer) {
  viewer.canvas.addEventListener("wheel", (event) => {
    const scale = event.deltaMode ? 30 : 1, [x, y] = [event.deltaX * scale, event.deltaY * scale];
    if (event.ctrlKey || event.metaKey) viewer.zoomBy(Math.exp(clamp(y, -60, 60) / 120), viewer.timeAt(event.offsetX));
    else if (event.shiftKey || Math.abs(x) > Math.abs(y)) viewer.panBy(x || y);
    else return;
    event.preventDefault();
  }, { passive: false });
}

function hover(viewer, event) {
  const track = viewer.trackAt(event.offsetY), place = viewer.placeAt(event.offsetX, event.offsetY);
  const isOnLabel = event.offsetX < GUTTER;
  viewer.pointerX = isOnLabel ? null : event.offsetX;
  viewer.canvas.style.cursor = place || (isOnLabel && track?.fold) ? "pointer" : "";
  if (place) {
    const { title, lines } = describeBlock(viewer.timeline, place);
    tooltip.show(event, title, lines);
  } else if (track?.curve && !isOnLabel) {
    tooltip.show(event, curveTitle(track.curve), describeCurve(track.curve, viewer.timeAt(event.offsetX)));
  } else {
    tooltip.hide();
  }
}

function click(viewer, event) {
  const fold = event.offsetX < GUTTER && viewer.trackAt(event.offsetY)?.fold;
  const place = viewer.placeAt(event.offsetX, event.offsetY);
  if (fold) viewer.toggle(fold);
  else if (place) viewer.select(place);
  else viewer.deselect();
}

function bindPointer(viewer) {
  const { canvas } = viewer;
  let drag = null;
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    const measures = event.shiftKey || event.offsetY < RULER;
    drag = { x: event.offsetX, time: viewer.timeAt(event.offsetX), measures, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag) return hover(viewer, event);
    drag.hasMoved ||= Math.abs(event.offsetX - drag.x) > DRAG_THRESHOLD;
    if (!drag.hasMoved) return;
    tooltip.hide();
    const time = viewer.timeAt(event.offsetX);
    if (drag.measures) viewer.measure(Math.min(time, drag.time), Math.max(time, drag.time));
    else viewer.moveBy(drag.time - time);
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.hasMoved) click(viewer, event);
    drag = null;
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.ondblclick = (event) => event.offsetX >= GUTTER && viewer.fit();
  canvas.onpointerleave = () => {
    viewer.pointerX = null;
    tooltip.hide();
  };
}

function bindOverview(viewer) {
  const { overview, timeline } = viewer;
  overview.onpointerdown = overview.onpointermove = (event) => {
    if (!(event.buttons & 1)) return;
    overview.setPointerCapture(event.pointerId);
    const share = (event.offsetX - GUTTER) / (overview.clientWidth - GUTTER);
    viewer.centreOn(timeline.start + share * (timeline.end - timeline.start));
  };
}

function bindInput(viewer) {
  for (const button of viewer.node.querySelectorAll("[data-action]")) {
    button.onclick = () => viewer[button.dataset.action]();
  }
  for (const bind of [bindKeys, bindWheel, bindPointer, bindOverview]) bind(viewer);
}
