// Unpacks what flame.c wrote into two trees, and words and colours their nodes.
// A node is { frame, ns, selfNs, parent, children, root }. Children are the widest first.
"use strict";

const FRAME_KINDS = {
  user: { colour: "#23766b", label: "your code" },
  library: { colour: "#66788f", label: "library" },
  range: { colour: "#6f7556", label: "range" },
  backward: { colour: "#8f3f6d", label: "backward" },
  operator: { colour: "#96642a", label: "operator" },
  unplaced: { colour: "#71767f", label: "no stack" },
};

const FRAME_NOTES = {
  backward: "The backward pass of the code above.",
  unplaced: "These operations were only counted, or were folded to save space, so their stacks are not known.",
};

const ROOT_NOTES = {
  "GPU time": "The sum of the operations' durations, even where they overlap.",
  "Idle time": "Between a device's first operation and its last, start-up included.",
};

function frameColour({ category }) {
  return FRAME_KINDS[category]?.colour ?? CATEGORIES[category].colours[category === "kernel" ? 1 : 0];
}

async function loadFlame(id) {
  const { totals, nodes: numbers, frames: entries, omitted } = await loadDocument(id);
  const frames = entries.map(([category, label, name, file, line]) => ({ category, label, name, file, line }));
  const roots = Object.entries(ROOT_NOTES).map(([label, note], i) => (
    { frame: { category: "root", label, name: label, note }, ns: totals[i], selfNs: 0, children: [] }));
  for (const root of roots) root.root = root;
  const nodes = [...roots];
  for (let i = 0; i < numbers.length; i += 4) {
    const parent = nodes[numbers[i]], [frame, ns, selfNs] = numbers.slice(i + 1, i + 4);
    nodes.push({ frame: frames[frame], ns, selfNs, parent, children: [], root: parent.root });
    parent.children.push(nodes.at(-1));
  }
  return { roots: roots.filter((root) => root.ns), nodes, frames, omitted };
}

function ancestorsOf(node) {
  const above = [];
  while ((node = node.parent)) above.push(node);
  return above.reverse();
}

function shareOfRoot(ns, root) {
  const percent = (100 * ns) / root.ns, whose = root.frame.label.replace("Idle", "idle");
  return `${words.duration(ns)}, ${percent < 0.1 ? "under 0.1" : percent.toFixed(1)}% of ${whose}`;
}

function describeNode({ frame, ns, selfNs, children, root, parent }) {
  return [
    parent ? shareOfRoot(ns, root) : words.duration(ns),
    frame.note,
    frame.file && (frame.line ? `${frame.file}:${frame.line}` : frame.file),
    selfNs && children.length && `${words.duration(selfNs)} of it has no frame below`,
    FRAME_NOTES[frame.category],
  ].filter(Boolean);
}

function flameLegend(frames) {
  const present = new Set(frames.map((frame) => frame.category));
  const devices = Object.keys(CATEGORIES).filter((category) => CATEGORIES[category].group === "device");
  return [...Object.keys(FRAME_KINDS), ...devices].filter((category) => present.has(category))
    .map((category) => element("span", {},
      element("span", { class: "swatch", style: `background: ${frameColour({ category })}` }),
      FRAME_KINDS[category]?.label ?? category));
}
