// Arranges a timeline's lanes into tracks down the canvas, and names and colours their blocks.
"use strict";

const GUTTER = 150, RULER = 22, FOLDED_ROWS = 3;
const HEIGHTS = { group: 20, row: 19, curve: 30, padding: 2 };

const KERNEL_COLOURS = ["#3f7fd9", "#2b69b8", "#4a93d1", "#5673d6", "#2a86b8", "#3b5fb0"];
const RANGE_COLOURS = ["#66788f", "#5f8587", "#7b7497", "#7d8268", "#8a7577"];
const CATEGORIES = {
  kernel: { group: "device", colours: KERNEL_COLOURS },
  graph: { group: "device", colours: ["#1d93a3"] },
  communication: { group: "device", colours: ["#7d55c7"] },
  copy: { group: "device", colours: ["#2f9a5d"] },
  memset: { group: "device", colours: ["#749a2f"] },
  host_stall: { group: "idle", colours: ["#d5423a"] },
  launch_bound: { group: "idle", colours: ["#ec8a1c"] },
  sync: { group: "idle", colours: ["#c247a0"] },
  allocation: { group: "idle", colours: ["#94603a"] },
  copy_call: { group: "idle", colours: ["#b39b00"] },
  queued: { group: "idle", colours: ["#dd9aa4"] },
  profiler: { group: "idle", colours: ["#5f7f86"] },
  unknown: { group: "idle", colours: ["#7b8494"] },
  unobserved: { group: "other", colours: ["#a4acb9"], label: "no timed rows" },
  launch: { group: "host", colours: ["#6b9bd8"] },
  wait: { group: "host", colours: ["#a2689a"] },
  allocate: { group: "host", colours: ["#a9805f"] },
  call: { group: "host", colours: ["#8a94a6"], label: "other call" },
  range: { colours: RANGE_COLOURS },
  operator: { colours: RANGE_COLOURS },
  fault: { group: "other", colours: ["#b3102e"], label: "failed or unfinished" },
};

// Names that differ only in a number, such as steps, share a colour.
function colourOf({ category, label }) {
  const { colours } = CATEGORIES[category] ?? CATEGORIES.unknown;
  let hash = 0;
  for (const letter of label.replace(/\d/g, "")) hash = (hash * 31 + letter.charCodeAt(0)) % 65521;
  return colours[hash % colours.length];
}

function legendOf(styles) {
  const present = new Map(styles.map((style) => [style.category, style]));
  const groups = { device: "Device:", idle: "Idle:", host: "Host:", other: "Other:" };
  return Object.entries(groups).flatMap(([name, title]) => {
    const entries = Object.entries(CATEGORIES)
      .filter(([category, { group }]) => group === name && present.has(category))
      .map(([category, { colours, label = category }]) => element("span", {},
        element("span", { class: "swatch", style: `background: ${colours[0]}` }),
        name === "idle" ? present.get(category).label : label));
    return entries.length ? [element("b", {}, title), ...entries] : [];
  });
}

const numbered = (noun, { isShared, number }) => (isShared ? `Other ${noun.toLowerCase()}s` : `${noun} ${number}`);
const named = (title, { name }) => (name ? `${title} (${name})` : title);
const deviceTitle = (device) => `GPU ${device ?? ""}`;

function laneTitles(lane) {
  const labels = { idle: "idle", summaries: "summarised", ranges: "ranges", operators: "operators", calls: "CUDA calls" };
  return {
    group: "device" in lane ? deviceTitle(lane.device) : numbered("Thread", lane),
    label: labels[lane.kind] ?? named(numbered("stream", lane), lane),
  };
}

// In order: each device with its curves, then each thread, then the process's own curves.
function groupsOf({ lanes, curves }) {
  const groups = new Map();
  const add = (title, note, member) => {
    if (!groups.has(title)) groups.set(title, { title, note, members: [], isOpen: true });
    groups.get(title).members.push(member);
  };
  const addLane = (lane) => {
    const { group, label } = laneTitles(lane);
    add(group, "device" in lane ? lane.deviceName : lane.name, { lane, label, isOpen: false });
  };
  const addCurve = (curve) => add(curve.device == null ? "Process" : deviceTitle(curve.device),
    null, { curve, label: CURVES[curve.name].label });
  lanes.filter((lane) => "device" in lane).forEach(addLane);
  curves.filter((curve) => curve.device != null).forEach(addCurve);
  lanes.filter((lane) => !("device" in lane)).forEach(addLane);
  curves.filter((curve) => curve.device == null).forEach(addCurve);
  return [...groups.values()];
}

const foldLabel = (isOpen, text) => `${isOpen ? "\u25be" : "\u25b8"} ${text}`;

// A track is a heading, a curve or one row of a lane. A click on its label toggles its `fold`.
function tracksOf(groups) {
  const tracks = [];
  let y = RULER;
  const add = (height, track) => {
    tracks.push({ y, height, ...track });
    y += height;
  };
  for (const group of groups) {
    add(HEIGHTS.group, { group, fold: group, label: foldLabel(group.isOpen, group.title) });
    for (const member of group.isOpen ? group.members : []) {
      const { lane, curve, isOpen } = member;
      const fold = lane?.rows.length > FOLDED_ROWS ? member : null;
      const label = fold ? foldLabel(isOpen, `${member.label}, ${lane.rows.length} deep`) : member.label;
      y += HEIGHTS.padding;
      if (curve) add(HEIGHTS.curve, { curve, label });
      lane?.rows.slice(0, isOpen ? undefined : FOLDED_ROWS)
        .forEach((row, depth) => add(HEIGHTS.row, { lane, row, fold, label: depth ? "" : label }));
      y += HEIGHTS.padding;
    }
  }
  return { tracks, height: y };
}

const busyOf = (row, index) => row.busyBefore[index + 1] - row.busyBefore[index];
const countOf = (row, index) => row.count?.[index] ?? 1;

function describeBlock({ styles, grain, lanes }, { row, index }) {
  const style = styles[row.style[index]], start = row.start[index], duration = row.end[index] - start;
  const lines = [`${words.duration(duration)}, from ${words.moment(start, Math.max(duration / 100, grain))}`];
  if (countOf(row, index) > 1) {
    lines.push(`Together they take ${words.duration(busyOf(row, index))}, and ${style.label} takes most.`);
    return { title: `${words.count(row.count[index])} merged`, lines };
  }
  const bytes = row.bytes?.[index], call = row.call?.[index];
  if (bytes >= 0) lines.push(words.bytes(bytes) + (duration ? `, ${words.number(bytes / duration)} GB/s` : ""));
  if (call <= start) lines.push(`started ${words.duration(start - call)} after its call began`);
  const launcher = style.thread && lanes.find((lane) => !("device" in lane) && lane.number === style.thread);
  lines.push(...style.facts, ...(launcher ? [named(`launched by thread ${style.thread}`, launcher)] : []));
  return { title: style.label, name: style.name, lines };
}
