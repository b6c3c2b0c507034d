// Unpacks what document.c and lanes.c wrote. Moments are nanoseconds from the session's start.
"use strict";

function decodeBase64(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

async function inflatePacket(id) {
  const bytes = decodeBase64(document.getElementById(id).textContent);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const parseJson = (bytes) => JSON.parse(new TextDecoder().decode(bytes));
const loadDocument = async (id) => parseJson(await inflatePacket(id));

class Column {
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  // Multiplies, because shifts stop at 32 bits.
  next() {
    let byte = this.bytes[this.at++];
    let number = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = this.bytes[this.at++];
      number += (byte & 127) * scale;
    }
    return number;
  }

  nextSigned() {
    const number = this.next();
    return number % 2 ? -(number + 1) / 2 : number / 2;
  }
}

const IS_MERGED = 1, HAS_BYTES = 2, HAS_LEAD = 4, STYLE_SHIFT = 3;

// `reach` is the latest end so far, and `busyBefore` the time covered by earlier blocks. Both only
// rise, so a stretch of any length is summed up by two searches. The last three arrays exist only
// if some block has such a value.
function readRow(length, grain, columns) {
  const [tags, gaps, durations, counts, busy, bytes, leads] = columns;
  const start = new Float64Array(length), end = new Float64Array(length);
  const busyBefore = new Float64Array(length + 1);
  const style = new Uint32Array(length);
  const row = { length, start, end, reach: end, busyBefore, style, count: null, bytes: null, call: null };
  const optional = (missing) => new Float64Array(length).fill(missing);
  for (let i = 0, time = 0, lead = 0, latest = -Infinity; i < length; i++) {
    const tag = tags.next();
    style[i] = tag >>> STYLE_SHIFT;
    start[i] = time += gaps.nextSigned() * grain;
    end[i] = time += durations.next() * grain;
    if (time < latest && row.reach === end) row.reach = end.slice();
    row.reach[i] = latest = Math.max(latest, time);
    busyBefore[i + 1] = busyBefore[i] + (tag & IS_MERGED ? busy.next() * grain : time - start[i]);
    if (tag & IS_MERGED) (row.count ??= optional(1))[i] = counts.next();
    if (tag & HAS_BYTES) (row.bytes ??= optional(NaN))[i] = bytes.next();
    if (tag & HAS_LEAD) (row.call ??= optional(NaN))[i] = start[i] - (lead += leads.nextSigned()) * grain;
  }
  return row;
}

function readStyles(entries) {
  const texts = [];
  const text = (value) => texts[typeof value === "number" ? value : texts.push(value) - 1];
  return entries.map(([category, label, name, facts, thread = ""]) => (
    { category: text(category), label: text(label), name: text(name), facts, thread }));
}

function readCurve({ points, ...curve }) {
  const times = [], values = [];
  for (let i = 0, time = 0; i < points.length; i += 2) {
    times.push((time += points[i]));
    values.push(points[i + 1]);
  }
  return { ...curve, times, values, highest: values.reduce((a, b) => Math.max(a, b), 0) };
}

async function loadTimeline(id) {
  const bytes = await inflatePacket(id);
  let at = bytes.indexOf("\n".charCodeAt(0)) + 1;
  const timeline = parseJson(bytes.subarray(0, at));
  const columns = timeline.columns.map((size) => new Column(bytes.subarray(at, (at += size))));
  for (const lane of timeline.lanes) {
    lane.rows = lane.rows.map((length) => readRow(length, timeline.grain, columns));
  }
  timeline.styles = readStyles(timeline.styles);
  timeline.curves = timeline.curves.map(readCurve);
  return timeline;
}
