// Histograms of durations, and levels over time.
"use strict";

function histogramBars({ counts, edges }, width, height) {
  const most = Math.max(...counts), step = width / Math.max(counts.length, 8);
  return counts.flatMap((count, i) => {
    const size = Math.max(1.5, (height * count) / most);
    const title = `${words.duration(edges[i])} to ${words.duration(edges[i + 1])}`;
    const place = { x: (width - step * counts.length) / 2 + i * step, y: height - size };
    const hint = hinted(title, [`${words.count(count)} ${count === 1 ? "launch" : "launches"}`]);
    return count ? shape("rect", { class: "bar", ...place, width: step * 0.85, height: size, ...hint }) : [];
  });
}

const smallHistogram = (histogram) =>
  shape("svg", { class: "histogram", width: 140, height: 18 }, histogramBars(histogram, 140, 18));

function largeHistogram(histogram) {
  const width = 520, height = 90, label = (x, anchor, text) =>
    shape("text", { x, y: height + 14, "text-anchor": anchor }, text);
  return shape("svg", { width, height: height + 20 },
    shape("line", { class: "grid", x1: 0, x2: width, y1: height, y2: height }),
    histogramBars(histogram, width, height),
    label(0, "start", words.duration(histogram.edges[0])),
    label(width / 2, "middle", "launches by duration, on a logarithmic scale"),
    label(width, "end", words.duration(histogram.edges.at(-1))));
}

const percent = (value) => `${value}%`;
const CURVES = {
  memory: { label: "memory", colour: "#2f9e8f", format: words.bytes },
  pinned: { label: "pinned memory", colour: "#5ca352", format: words.bytes },
  gpu: { label: "utilisation", colour: "#5b8fd9", format: percent, top: 100 },
  cpu: { label: "CPU use", colour: "#8a94a6", format: percent, top: 100 },
};

const curveTitle = (curve) =>
  `${curve.device == null ? "" : `GPU ${curve.device} `}${CURVES[curve.name].label}`;

function describeCurve(curve, time) {
  const { format } = CURVES[curve.name], value = curve.values[countUpTo(curve.times, time) - 1];
  return [value == null ? "no value yet" : format(value), `highest ${format(curve.highest)}`];
}

// Each pixel shows the highest level in its stretch of `view`, so no peak is lost.
function drawCurve(pen, curve, view, box) {
  const { colour, top = curve.highest || 1 } = CURVES[curve.name];
  const pixelNs = (view.end - view.start) / box.width, floor = box.y + box.height;
  let next = countUpTo(curve.times, view.start);
  pen.beginPath();
  pen.moveTo(box.x, floor);
  for (let x = 0; x < box.width; x++) {
    let level = next ? curve.values[next - 1] : 0;
    for (; curve.times[next] < view.start + (x + 1) * pixelNs; next++) {
      level = Math.max(level, curve.values[next]);
    }
    const y = floor - Math.min(level / top, 1) * box.height;
    pen.lineTo(box.x + x, y);
    pen.lineTo(box.x + x + 1, y);
  }
  pen.lineTo(box.x + box.width, floor);
  pen.fillStyle = `${colour}99`;
  pen.fill();
}

// Round moments about `gap` pixels apart.
function timeTicks(view, width, gap = 120) {
  const wanted = Math.max(((view.end - view.start) * gap) / width, 1);
  const power = 10 ** Math.floor(Math.log10(wanted));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= wanted);
  const first = Math.ceil(view.start / step);
  return Array.from({ length: Math.floor(view.end / step) - first + 1 }, (_, i) => {
    const time = (first + i) * step;
    return { x: ((time - view.start) * width) / (view.end - view.start), text: words.moment(time, step) };
  });
}

function curveChart(curve, whole) {
  const span = whole.end - whole.start;
  const canvas = element("canvas", {
    pointerleave: tooltip.hide,
    pointermove(event) {
      const time = whole.start + (span * event.offsetX) / canvas.clientWidth;
      tooltip.show(event, words.moment(time, span / 1000), describeCurve(curve, time));
    },
  });
  keepDrawn(canvas, () => {
    const { pen, width, height, theme } = beginDrawing(canvas);
    for (const { x, text } of timeTicks(whole, width)) {
      pen.fillStyle = theme.line;
      pen.fillRect(Math.floor(x), 0, 1, height);
      pen.fillStyle = theme.muted;
      pen.fillText(text, x + 4, height - 7);
    }
    drawCurve(pen, curve, whole, { x: 0, y: 4, width, height: height - 20 });
  });
  const thinned = curve.isThinned ? ". Thinned to each stretch's highest and lowest level." : "";
  return element("div", { class: "chart" },
    muted(`${curveTitle(curve)}, highest ${words.bytes(curve.highest)}${thinned}`), canvas);
}

function memoryCharts(timeline) {
  const curves = timeline.curves.filter((curve) => CURVES[curve.name].format === words.bytes);
  if (!curves.length) return [muted("Nothing to draw: this session holds no record of memory use.")];
  return curves.map((curve) => curveChart(curve, timeline));
}
