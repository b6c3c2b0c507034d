// A section's table: sortable, filtered by text, with every field of a row a click away.
// A cell is null, or its text and then its number or its name in full.
"use strict";

// Headings for tables that other formats do not print.
const HEADINGS = {
  kernel_shapes: { grid: "grid", block: "block", registers: "registers", shared_bytes: "shared", waves: "waves" },
};
const TITLES = { kernel_shapes: "Launch shapes" };
const LONG_TABLE_ROWS = 18;

const sectionTitle = (section) => section.title ?? TITLES[section.name];

function recordsOf(section) {
  const indices = new Map(section.columns.map((column, i) => [column.name, i]));
  return section.rows.map((row) => ({
    text: (name) => row[indices.get(name)]?.[0] ?? "-",
    number: (name) => row[indices.get(name)]?.[1],
  }));
}

function shownColumns(section) {
  return section.columns.flatMap((column, index) => {
    const heading = column.heading ?? HEADINGS[section.name]?.[column.name];
    const cell = section.rows.find((row) => row[index])?.[index];
    return heading && cell ? { ...column, index, heading, isNumber: typeof cell[1] === "number" } : [];
  });
}

function rowDetails(section, at, links) {
  const fields = section.columns.map((column, index) => ({ column, cell: section.rows[at][index] }));
  const name = fields.find(({ column, cell }) => column.isKernel && cell)?.cell[1];
  const histogram = section.histograms?.[at];
  return [
    name && element("pre", {}, name),
    histogram && largeHistogram(histogram),
    element("dl", {}, fields.filter(({ column, cell }) => cell && !column.isKernel).map(({ column, cell }) =>
      element("div", { title: column.description },
        element("dt", {}, column.name), element("dd", {}, cell[0])))),
    name && links.showLongest &&
      element("button", { click: () => links.showLongest(name) }, "Show the longest on the timeline"),
  ];
}

// Returns the row's elements, which grow by one while it is open.
function tableRow(section, columns, at, links) {
  const cells = columns.map(({ index, isKernel, isNumber }) => {
    const cell = section.rows[at][index], text = cell?.[0] ?? "-";
    const kind = isKernel ? "name" : isNumber ? "number" : null;
    return element("td", { class: kind, title: isKernel ? cell?.[1].slice(0, 600) : null }, text);
  });
  if (section.histograms) {
    cells.push(element("td", {}, section.histograms[at] && smallHistogram(section.histograms[at])));
  }
  const toggle = () => {
    if (nodes.length > 1) return nodes.pop().remove();
    const details = element("td", { colspan: cells.length }, rowDetails(section, at, links));
    nodes.push(element("tr", { class: "more" }, details));
    nodes[0].after(nodes[1]);
  };
  const keydown = (event) => event.key === "Enter" && toggle();
  const nodes = [element("tr", { class: "row", tabindex: 0, click: toggle, keydown }, cells)];
  return nodes;
}

// What was not measured comes last in either direction.
function compareCells(a, b, isNumber, direction) {
  if (!a || !b) return !a - !b;
  return direction * (isNumber ? a[1] - b[1] : a[0].localeCompare(b[0], "en", { numeric: true }));
}

function sortingHeading(column, sort) {
  const click = () => {
    const was = heading.getAttribute("aria-sort");
    const descends = was ? was === "ascending" : column.isNumber;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    sort(column, descends ? -1 : 1);
  };
  const heading = element("th", { class: column.isNumber ? "number" : null, title: column.description, click },
    element("button", {}, column.heading));
  return heading;
}

function sectionTable(section, links = {}) {
  const omitted = section.omitted ? muted(
    `${words.count(section.omitted)} ${section.rows.length ? "more rows are" : "rows are"} not in ` +
    `this file: warpline sql PATH "SELECT * FROM ${section.name}"`) : null;
  if (!section.rows.length) return [omitted];
  const columns = shownColumns(section), body = element("tbody");
  const isLong = section.rows.length >= LONG_TABLE_ROWS;
  const rows = section.rows.map((cells, at) => ({ cells, nodes: tableRow(section, columns, at, links) }));
  const filter = element("input", { type: "search", placeholder: "Filter rows", "aria-label": "Filter rows", input: show });
  function show() {
    const wanted = filter.value.toLowerCase();
    const matches = ({ cells }) => !wanted ||
      columns.some(({ index }) => cells[index]?.join("\n").toLowerCase().includes(wanted));
    body.replaceChildren();
    for (const row of rows.filter(matches)) body.append(...row.nodes);
  }
  function sort({ index, isNumber }, direction) {
    rows.sort((a, b) => compareCells(a.cells[index], b.cells[index], isNumber, direction));
    show();
  }
  show();
  const headings = element("tr", {}, columns.map((column) => sortingHeading(column, sort)),
    section.histograms && element("th", {}, "durations"));
  return [
    isLong ? element("div", { class: "toolbar" }, filter) : null,
    element("div", { class: isLong ? "table long" : "table" }, element("table", {}, element("thead", {}, headings), body)),
    omitted,
  ];
}
