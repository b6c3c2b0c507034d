// Draws the timeline. The cost of a frame follows the pixels, not the number of blocks.
"use strict";

const SLICES = 5, FADED = 0.15;

// The styles at evenly spaced points of the time that blocks `first` to `end` take.
function sampleStyles(row, first, end, count) {
  const base = row.busyBefore[first], total = row.busyBefore[end] - base;
  return Array.from({ length: count }, (_, i) =>
    row.style[countUpTo(row.busyBefore, base + (total * (i + 0.5)) / count, first + 1, end) - 1]);
}

function drawBox({ pen, styles, matches }, style, x, y, width, height) {
  pen.globalAlpha = matches && !matches[style] ? FADED : 1;
  pen.fillStyle = styles[style].colour;
  pen.fillRect(x, y, width, height);
}

// Blocks that share a pixel become a bar, as high as their share of its time.
function drawCrowd(frame, row, first, end, x, box) {
  const share = Math.min((row.busyBefore[end] - row.busyBefore[first]) / frame.pixelNs, 1);
  const height = Math.max(box.height * share, 2), floor = box.y + box.height;
  const samples = sampleStyles(row, first, end, end - first > 1 ? SLICES : 1);
  const rank = (style) => frame.styles[style].colour;
  samples.sort((a, b) => (rank(a) < rank(b) ? -1 : rank(a) > rank(b) ? 1 : 0));
  const edge = (slice) => Math.round(floor - (height * slice) / samples.length);
  for (let from = 0, to = 1; from < samples.length; from = to++) {
    while (to < samples.length && rank(samples[to]) === rank(samples[from])) to++;
    drawBox(frame, samples[from], x, edge(to), 1, edge(from) - edge(to));
  }
}

function drawBlock(frame, row, index, box) {
  const { pen, styles } = frame, style = row.style[index];
  const left = Math.round(Math.max(frame.xOf(row.start[index]), box.x));
  const width = Math.max(Math.round(Math.min(frame.xOf(row.end[index]), box.x + box.width)) - left, 1);
  const isMerged = countOf(row, index) > 1;
  const share = isMerged ? busyOf(row, index) / (row.end[index] - row.start[index]) : 1;
  const height = clamp(box.height * share, 2, box.height);
  drawBox(frame, style, left, box.y + box.height - height, width > 3 ? width - 1 : width, height);
  if (width < 34 || height < 12) return;
  pen.save();
  pen.beginPath();
  pen.rect(left, box.y, width - 4, box.height);
  pen.clip();
  pen.fillStyle = "#fff";
  const label = isMerged ? `${words.count(row.count[index])} merged` : styles[style].label;
  pen.fillText(label.slice(0, width / 3), left + 4, box.y + box.height / 2 + 0.5);
  pen.restore();
}

function drawRow(frame, row, box) {
  const { view, pixelNs } = frame;
  let index = countUpTo(row.reach, view.start - 1);
  while (index < row.length && row.start[index] <= view.end) {
    const pixel = Math.max(Math.floor((row.start[index] - view.start) / pixelNs), 0);
    const end = countUpTo(row.start, view.start + (pixel + 1) * pixelNs, index + 1);
    const isWide = row.end[end - 1] - row.start[end - 1] > pixelNs;
    if (end - isWide > index) drawCrowd(frame, row, index, end - isWide, box.x + pixel, box);
    if (isWide && row.end[end - 1] > view.start) drawBlock(frame, row, end - 1, box);
    index = end;
  }
  frame.pen.globalAlpha = 1;
}

function beginFrame(canvas, timeline, view, matches) {
  const frame = { ...beginDrawing(canvas), styles: timeline.styles, view, matches };
  frame.plotWidth = Math.max(frame.width - GUTTER, 1);
  frame.pixelNs = (view.end - view.start) / frame.plotWidth;
  frame.xOf = (time) => GUTTER + (time - view.start) / frame.pixelNs;
  return frame;
}

function drawTrack(frame, track, y) {
  const { pen, theme } = frame, middle = y + track.height / 2;
  const box = { x: GUTTER, y: y + 1, width: frame.plotWidth, height: track.height - 2 };
  if (track.row) drawRow(frame, track.row, box);
  if (track.curve) drawCurve(pen, track.curve, frame.view, box);
  if (track.group) {
    pen.fillStyle = theme.band;
    pen.fillRect(0, y, frame.width, track.height);
    pen.fillStyle = theme.muted;
    pen.fillText(track.group.note ?? "", GUTTER + 4, middle);
  }
  pen.fillStyle = track.group ? theme.ink : theme.muted;
  pen.fillText(track.label, track.group ? 8 : 20, middle, GUTTER - 24);
}

function drawRuler(frame, ticks) {
  const { pen, theme } = frame;
  pen.fillStyle = theme.card;
  pen.fillRect(0, 0, frame.width, RULER);
  for (const { x, text } of ticks) {
    pen.fillStyle = theme.line;
    pen.fillRect(Math.floor(GUTTER + x), 4, 1, RULER - 4);
    pen.fillStyle = theme.muted;
    pen.fillText(text, GUTTER + x + 4, RULER / 2);
  }
}

// A stretch that a finding points to, or that was measured.
function drawMark(frame, { start, end, label }) {
  const { pen, theme } = frame;
  const left = Math.max(frame.xOf(start), GUTTER), right = Math.min(frame.xOf(end), frame.width);
  if (right < left) return;
  pen.fillStyle = theme.accent;
  for (const x of [left, right]) pen.fillRect(Math.round(x), 0, 1, frame.height);
  pen.globalAlpha = 0.08;
  pen.fillRect(left, 0, right - left, frame.height);
  pen.globalAlpha = 1;
  const text = [label, end > start && words.duration(end - start)].filter(Boolean).join(": ");
  const width = pen.measureText(text).width + 12;
  const x = clamp((left + right - width) / 2, GUTTER, frame.width - width);
  pen.fillRect(x, 2, width, RULER - 4);
  pen.fillStyle = theme.card;
  pen.fillText(text, x + 6, RULER / 2);
}

// Outlines the selected block and its call, and joins them.
function drawSelection(frame, places, tracks, scroll) {
  const { pen } = frame, points = [];
  pen.save();
  pen.beginPath();
  pen.rect(GUTTER, RULER, frame.width, frame.height);
  pen.clip();
  pen.strokeStyle = frame.theme.ink;
  pen.lineWidth = 1.5;
  for (const { row, index } of places) {
    const track = tracks.find((candidate) => candidate.row === row);
    if (!track) continue;
    const [left, right] = [row.start[index], row.end[index]].map((time) => clamp(frame.xOf(time), -1e5, 1e5));
    pen.strokeRect(left, track.y - scroll, Math.max(right - left, 1), track.height);
    points.push([left, track.y - scroll + track.height / 2]);
  }
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
  pen.restore();
}

function paintLanes(canvas, timeline, { view, tracks, scroll, matches, mark, selected }) {
  const frame = beginFrame(canvas, timeline, view, matches), ticks = timeTicks(view, frame.plotWidth);
  frame.pen.fillStyle = frame.theme.band;
  for (const { x } of ticks) frame.pen.fillRect(Math.floor(GUTTER + x), 0, 1, frame.height);
  for (const track of tracks) {
    const y = track.y - scroll;
    if (y + track.height > RULER && y < frame.height) drawTrack(frame, track, y);
  }
  drawSelection(frame, selected, tracks, scroll);
  drawRuler(frame, ticks);
  if (mark) drawMark(frame, mark);
}

// The busiest streams over the whole run.
function paintOverview(canvas, timeline, rows) {
  const frame = beginFrame(canvas, timeline, timeline), { pen, theme, height } = frame;
  for (const row of rows) drawRow(frame, row, { x: GUTTER, y: 4, width: frame.plotWidth, height: height - 8 });
  pen.fillStyle = theme.muted;
  pen.fillText("whole run", 8, height / 2);
}

// Frames the part of the overview that is in view.
function placeLens(lens, whole, view) {
  const across = (ns) => `(100% - ${GUTTER}px) * ${(ns / (whole.end - whole.start)).toFixed(6)}`;
  lens.style.left = `calc(${GUTTER}px + ${across(view.start - whole.start)})`;
  lens.style.width = `calc(${across(view.end - view.start)})`;
}
