// Unpacks what flame.c wrote into trees, and words and colours their nodes.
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

const ROOTS = [
  ["GPU time", "GPU time", "The sum of the operations' durations, even where they overlap."],
  ["Idle time", "idle time", "Of the steady state, which the verdict and findings count."],
  ["Other idle time", "other idle time", "Outside the steady state: start-up, for the most part."],
].map(([label, noun, note]) => ({ category: "root", label, name: label, noun, note }));

function frameColour({ category }) {
  return FRAME_KINDS[category]?.colour ?? CATEGORIES[category].colours[category === "kernel" ? 1 : 0];
}

async function loadFlame(id) {
  const { totals, nodes: numbers, frames: entries, omitted } = await loadDocument(id);
  const frames = entries.map(([category, label, name, file, line]) => ({ category, label, name, file, line }));
  const roots = ROOTS.map((frame, i) => ({ frame, ns: totals[i] ?? 0, selfNs: 0, children: [] }));
  for (const root of roots) root.root = root;
  const nodes = roots.slice(0, totals.length), unsteady = roots.at(-1);
  for (let i = 0; i < numbers.length; i += 4) {
    const parent = nodes[numbers[i]], frame = frames[numbers[i + 1]], [ns, selfNs] = numbers.slice(i + 2, i + 4);
    if (frame.category === "unsteady") {
      nodes.push(Object.assign(unsteady, { ns }));
    } else {
      nodes.push({ frame, ns, selfNs, parent, children: [], root: parent.root });
      parent.children.push(nodes.at(-1));
    }
  }
  return { roots: roots.filter((root) => root.ns), unsteady, nodes, frames, omitted };
}

function ancestorsOf(node) {
  const above = [];
  while ((node = node.parent)) above.push(node);
  return above.reverse();
}

function shareOfRoot(ns, root) {
  const percent = (100 * ns) / root.ns;
  return `${words.duration(ns)}, ${percent < 0.1 ? "under 0.1" : percent.toFixed(1)}% of ${root.frame.noun}`;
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
