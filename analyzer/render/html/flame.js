// The flame graph: GPU time and idle time side by side, callers on top. One node may be zoomed to
// the whole width, and one is the cursor, which the keys move.
"use strict";

const FLAME_ROW = 19, NARROWEST_BOX = 1.5, NARROWEST_LABEL = 24;

const FLAME_KEYS = {
  ArrowUp: (flame, { parent }) => flame.moveTo(parent),
  ArrowDown: (flame, { children }) => flame.moveTo(children[0]),
  ArrowLeft: (flame) => flame.step(-1),
  ArrowRight: (flame) => flame.step(1),
  Enter: (flame, cursor) => flame.zoomTo(cursor),
  Backspace: (flame) => flame.zoomTo(flame.zoomed?.parent),
  Escape: (flame) => flame.zoomTo(null),
  0: (flame) => flame.zoomTo(null),
  "/": (flame) => flame.search.focus(),
};

class FlameGraph {
  constructor(data) {
    this.data = data;
    this.zoomed = this.cursor = this.wanted = null;
    this.matches = [];
    this.boxes = new Map();
    const notice = data.omitted ? element("p", { class: "notice" },
      `To keep this file small, the ${words.count(data.omitted)} narrowest frames are left out. Their time is in the frames above them.`) : null;
    this.node = element("div", {}, notice, document.getElementById("flame-template").content.cloneNode(true));
    this.part = (selector) => this.node.querySelector(selector);
    [this.graph, this.search, this.reset] = [".flame", "input", "button"].map(this.part);
    this.part(".legend").append(...flameLegend(data.frames));
    this.showsUnsteady = this.part("label input");
    this.part("label").hidden = !data.unsteady.ns;
    this.panes = new Map(data.roots.map((root) => [root, element("div", { class: "pane" })]));
    this.graph.append(...this.panes.values());
    this.bindInput();
    keepDrawn(this.graph, () => this.graph.offsetWidth !== this.drawnWidth && requestAnimationFrame(() => this.draw()));
  }

  get roots() {
    return this.data.roots.filter((root, i) => !i || root !== this.data.unsteady || this.showsUnsteady.checked);
  }

  bindInput() {
    const { graph, search } = this;
    graph.onpointermove = ({ target: { flameNode: node }, clientX, clientY }) =>
      (node ? tooltip.show({ clientX, clientY }, node.frame.label, describeNode(node)) : tooltip.hide());
    graph.onpointerleave = tooltip.hide;
    graph.addEventListener("click", ({ target: { flameNode: node } }) => node && this.zoomTo(node));
    graph.onkeydown = (event) => {
      const action = FLAME_KEYS[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      event.stopPropagation();
      action(this, (this.cursor ??= this.roots[0]));
    };
    this.reset.onclick = () => {
      this.zoomTo(null);
      graph.focus();
    };
    this.showsUnsteady.onchange = () => {
      this.zoomed = this.cursor = null;
      this.part(".selection").hidden = true;
      this.highlight(search.value);
    };
    search.oninput = () => this.highlight(search.value);
    search.addEventListener("keydown", (event) => event.key === "Enter" && this.showMatch(event.shiftKey ? -1 : 1));
  }

  boxOf(node, depth, left, width, pixels) {
    const { frame } = node, box = element("div", { class: "box" }, pixels < NARROWEST_LABEL ? null : frame.label);
    if (!node.parent) box.append(`: ${words.duration(node.ns)}`);
    box.style.cssText = `top: ${depth * FLAME_ROW}px; left: ${100 * left}%; width: ${100 * width}%`;
    if (node.parent) box.style.backgroundColor = frameColour(frame);
    box.classList.add(node.parent ? frame.category : "root");
    box.classList.toggle("faded", !!node.parent && !!this.wanted && !this.wanted.has(frame));
    box.flameNode = node;
    this.boxes.set(node, box);
    return box;
  }

  // Only what is wide enough to see gets an element.
  drawPane(pane, top) {
    const above = ancestorsOf(top), pixels = pane.clientWidth;
    const boxes = above.map((node, depth) => this.boxOf(node, depth, 0, 1, pixels));
    for (const box of boxes) box.classList.add("above");
    let depth = above.length;
    for (let row = [[top, 0]]; row.length; depth++) {
      row = row.flatMap(([node, left]) => {
        boxes.push(this.boxOf(node, depth, left, node.ns / top.ns, (pixels * node.ns) / top.ns));
        return node.children.filter((child) => (pixels * child.ns) / top.ns >= NARROWEST_BOX)
          .map((child) => [child, (left += child.ns / top.ns) - child.ns / top.ns]);
      });
    }
    pane.replaceChildren();
    for (const box of boxes) pane.append(box);
    pane.style.height = `${depth * FLAME_ROW}px`;
  }

  draw() {
    this.drawnWidth = this.graph.offsetWidth;
    this.boxes.clear();
    this.reset.disabled = !this.zoomed;
    for (const [root, pane] of this.panes) pane.hidden = this.zoomed ? this.zoomed.root !== root : !this.roots.includes(root);
    for (const [root, pane] of this.panes) if (!pane.hidden) this.drawPane(pane, this.zoomed ?? root);
    this.boxes.get(this.cursor)?.classList.add("cursor");
  }

  zoomTo(node) {
    this.zoomed = node ?? null;
    tooltip.hide();
    this.draw();
    this.moveTo(node ?? this.cursor?.root);
  }

  // A node that is out of sight is brought in by zooming.
  moveTo(node) {
    if (!node) return;
    this.boxes.get(this.cursor)?.classList.remove("cursor");
    this.cursor = node;
    for (const zoomed of [node.parent, node]) {
      if (this.boxes.has(node)) break;
      this.zoomed = zoomed ?? null;
      this.draw();
    }
    this.boxes.get(node).classList.add("cursor");
    this.boxes.get(node).scrollIntoView({ block: "nearest" });
    const panel = this.part(".selection");
    panel.replaceChildren(element("pre", {}, node.frame.name), ...describeNode(node).map((line) => element("div", {}, line)));
    panel.hidden = false;
  }

  step(direction) {
    const siblings = this.cursor.parent?.children ?? this.roots;
    this.moveTo(siblings[siblings.indexOf(this.cursor) + direction]);
  }

  // Time under a match counts once, however many matches are below that one.
  highlight(text) {
    const wanted = text.toLowerCase(), { frames, nodes } = this.data, { roots } = this, covered = new Set();
    const holds = ({ label, name, file }) => [label, name, file].some((part) => part?.toLowerCase().includes(wanted));
    this.wanted = wanted ? new Set(frames.filter(holds)) : null;
    this.matches = [];
    for (const node of nodes) {
      if (covered.has(node.parent)) covered.add(node);
      else if (this.wanted?.has(node.frame) && roots.includes(node.root)) {
        this.matches.push(node);
        covered.add(node);
      }
    }
    const shares = roots.flatMap((root) => {
      const ns = this.matches.reduce((sum, node) => sum + (node.root === root ? node.ns : 0), 0);
      return ns ? shareOfRoot(ns, root) : [];
    });
    this.part(".matches").textContent = wanted ? shares.join("; ") || "No frame has that name" : "";
    this.draw();
  }

  // Zooms to the next match, the widest first. It wraps around.
  showMatch(direction) {
    const { matches } = this, at = matches.indexOf(this.zoomed);
    if (matches.length) this.zoomTo(matches.at((direction < 0 && at < 0 ? -1 : at + direction) % matches.length));
  }
}
