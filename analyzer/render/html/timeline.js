// The timeline's state: the stretch in view, what is selected, and what is searched for.
// A place is one block: { lane, row, index }.
"use strict";

const NARROWEST_VIEW_NS = 200, ZOOM_STEP = 1.6, OVERVIEW_ROWS = 4, HIT_PIXELS = 2;

class Viewer {
  constructor(timeline) {
    timeline.end = Math.max(timeline.end, timeline.start + NARROWEST_VIEW_NS);
    for (const style of timeline.styles) style.colour = colourOf(style);
    this.timeline = timeline;
    this.groups = groupsOf(timeline);
    this.rows = timeline.lanes.flatMap((lane) => lane.rows.map((row) => ({ lane, row })));
    this.streamRows = this.rows.filter(({ lane }) => lane.kind === "stream").map(({ row }) => row)
      .sort((a, b) => b.busyBefore[b.length] - a.busyBefore[a.length]);
    this.selected = [];
    this.mark = this.matches = this.pointerX = null;

    const notice = timeline.reduction && element("p", { class: "notice" }, timeline.reduction);
    this.node = element("div", {}, notice, document.getElementById("timeline-template").content.cloneNode(true));
    this.part = (selector) => this.node.querySelector(selector);
    [this.canvas, this.overview, this.scroller, this.search] =
      [".lanes", ".overview", ".scroller", "input"].map(this.part);
    this.part(".legend").append(...legendOf(timeline.styles));
    this.scroller.onscroll = () => this.redraw();
    keepDrawn(this.scroller, () => this.redraw());
    keepDrawn(this.overview, () => paintOverview(this.overview, timeline, this.streamRows.slice(0, OVERVIEW_ROWS)));
    bindInput(this);
    this.layOut();
    this.showWork();
  }

  layOut() {
    const { tracks, height } = tracksOf(this.groups);
    this.tracks = tracks;
    this.part(".sheet").style.height = `${height}px`;
    this.redraw();
  }

  toggle(fold) {
    fold.isOpen = !fold.isOpen;
    this.layOut();
  }

  redraw() {
    this.frameRequest ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.frameRequest = null;
    const { view, tracks, matches, mark, selected } = this, span = view.end - view.start;
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    paintLanes(this.canvas, this.timeline, { view, tracks, matches, mark, selected, scroll: this.scroller.scrollTop });
    placeLens(this.part(".lens"), this.timeline, view);
    this.part(".window").textContent = `${words.duration(span)} from ${words.moment(view.start, span / 1000)}`;
  }

  get pixelNs() {
    return (this.view.end - this.view.start) / (this.canvas.clientWidth - GUTTER);
  }

  timeAt(x) {
    return this.view.start + (x - GUTTER) * this.pixelNs;
  }

  trackAt(y) {
    const onSheet = y + this.scroller.scrollTop;
    return y < RULER ? null : this.tracks.find((track) => onSheet >= track.y && onSheet < track.y + track.height);
  }

  // The block under the pointer, or else one within a pixel or two.
  placeAt(x, y) {
    const { lane, row } = this.trackAt(y) ?? {}, time = this.timeAt(x);
    if (!row || x < GUTTER) return null;
    const after = countUpTo(row.start, time), reach = HIT_PIXELS * this.pixelNs;
    const distance = (i) => (i >= 0 && i < row.length ? Math.max(row.start[i] - time, time - row.end[i], 0) : Infinity);
    const index = distance(after) < distance(after - 1) ? after : after - 1;
    return distance(index) <= reach ? { lane, row, index } : null;
  }

  show(start, end) {
    const whole = this.timeline, span = clamp(end - start, NARROWEST_VIEW_NS, whole.end - whole.start);
    start = clamp((start + end - span) / 2, whole.start, whole.end - span);
    this.view = { start, end: start + span };
    this.redraw();
  }

  showAround(start, end) {
    const margin = end > start ? end - start : 50_000;
    this.show(start - margin, end + margin);
  }

  showAll() {
    this.show(this.timeline.start, this.timeline.end);
  }

  showWork() {
    if (!this.streamRows.length) return this.showAll();
    const start = Math.min(...this.streamRows.map((row) => row.start[0]));
    const end = Math.max(...this.streamRows.map((row) => row.reach[row.length - 1]));
    this.show(start - (end - start) / 50, end + (end - start) / 50);
  }

  moveBy(ns) {
    this.show(this.view.start + ns, this.view.end + ns);
  }

  panBy(pixels) {
    this.moveBy(pixels * this.pixelNs);
  }

  centreOn(time) {
    this.moveBy(time - (this.view.start + this.view.end) / 2);
  }

  zoomBy(factor, time = this.timeAt(this.pointerX ?? (GUTTER + this.canvas.clientWidth) / 2)) {
    const { start, end } = this.view;
    factor = Math.max(factor, NARROWEST_VIEW_NS / (end - start));
    this.show(time - (time - start) * factor, time + (end - time) * factor);
  }

  zoomIn() {
    this.zoomBy(1 / ZOOM_STEP);
  }

  zoomOut() {
    this.zoomBy(ZOOM_STEP);
  }

  measure(start, end) {
    this.deselect();
    this.mark = { start, end };
  }

  fit() {
    const [place] = this.selected;
    if (place) this.showAround(place.row.start[place.index], place.row.end[place.index]);
    else if (this.mark) this.show(this.mark.start, this.mark.end);
  }

  // The host call that began when this operation's did, on its thread.
  callOf({ row, index }) {
    const time = row.call?.[index], { thread } = this.timeline.styles[row.style[index]];
    return this.rows
      .filter(({ lane }) => lane.kind === "calls" && (lane.number === thread || lane.isShared))
      .map((place) => ({ ...place, index: countUpTo(place.row.start, time) - 1 }))
      .find((place) => place.index >= 0 && place.row.start[place.index] === time);
  }

  // The first operation that this call launched.
  operationOf({ lane, row, index }) {
    if (lane.kind !== "calls") return undefined;
    return this.rows
      .map((place) => ({ ...place, index: place.row.call?.indexOf(row.start[index]) ?? -1 }))
      .find((place) => place.index >= 0 && this.callOf(place)?.row === row);
  }

  select(place) {
    const other = this.callOf(place) ?? this.operationOf(place);
    const { title, name = title, lines } = describeBlock(this.timeline, place), panel = this.part(".selection");
    const follow = other && element("button", { click: () => this.reveal(other) },
      other.lane.kind === "calls" ? "Go to its call" : "Go to its operation");
    this.selected = other ? [place, other] : [place];
    panel.replaceChildren();
    fill(panel, {}, [element("pre", {}, name), lines.map((line) => element("div", {}, line)), follow]);
    panel.hidden = false;
    this.redraw();
  }

  deselect() {
    this.selected = [];
    this.mark = null;
    this.part(".selection").hidden = true;
    this.redraw();
  }

  scrollTo(lane, row = lane.rows[0]) {
    const group = this.groups.find(({ members }) => members.some((member) => member.lane === lane));
    group.isOpen = true;
    group.members.find((member) => member.lane === lane).isOpen ||= lane.rows.indexOf(row) >= FOLDED_ROWS;
    this.layOut();
    const { y, height } = this.tracks.find((track) => track.row === row), { scroller } = this;
    if (y < scroller.scrollTop + RULER || y + height > scroller.scrollTop + scroller.clientHeight) {
      scroller.scrollTop = y - 2 * RULER;
    }
  }

  reveal(place) {
    this.select(place);
    this.scrollTo(place.lane, place.row);
    this.fit();
  }

  // Selects the neighbour in the same row, or pans when nothing is selected.
  step(direction) {
    const [place] = this.selected;
    if (!place) return this.panBy(80 * direction);
    const { row } = place, index = clamp(place.index + direction, 0, row.length - 1);
    this.select({ ...place, index });
    if (row.start[index] > this.view.end || row.end[index] < this.view.start) this.centreOn(row.start[index]);
  }

  showFinding({ start, end, device, rule }) {
    const lane = this.timeline.lanes.find((candidate) => device != null && candidate.device === device);
    this.deselect();
    this.mark = { start, end, label: rule };
    if (lane) this.scrollTo(lane);
    this.showAround(start, end);
  }

  // The block of a wanted style with the lowest finite score.
  best(wanted, score) {
    let best = null, lowest = Infinity;
    for (const { lane, row } of this.rows) {
      for (let index = 0; index < row.length; index++) {
        const value = wanted[row.style[index]] ? score(row, index) : Infinity;
        if (value < lowest) [best, lowest] = [{ lane, row, index }, value];
      }
    }
    return best;
  }

  highlight(text) {
    const wanted = text.toLowerCase();
    this.matches = wanted ? this.timeline.styles.map(({ name }) => name.toLowerCase().includes(wanted)) : null;
    const advice = this.matches?.includes(true) ? "Enter goes to the next" : "Nothing on the timeline has that name";
    this.part(".matches").textContent = wanted ? advice : "";
    this.redraw();
  }

  // The next match after the selection, or before it. It wraps around.
  showMatch(direction) {
    if (!this.matches) return;
    const [from] = this.selected, time = from ? from.row.start[from.index] : this.view.start - 1;
    const lap = this.timeline.end - this.timeline.start + 1;
    const place = this.best(this.matches, (row, index) => {
      const ahead = direction * (row.start[index] - time);
      return ahead > 0 ? ahead : ahead + lap;
    });
    if (place) this.reveal(place);
  }

  showLongest(name) {
    const wanted = this.timeline.styles.map((style) => style.name === name);
    const place = this.best(wanted, (row, index) => -busyOf(row, index) / countOf(row, index));
    this.search.value = name;
    this.highlight(name);
    if (place) this.reveal(place);
  }
}
