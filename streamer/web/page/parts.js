// The pieces that every page is made of.

import { h } from "./dom.js";

/** A user's text: its spaces are kept, and its direction cannot spill into what is around it. */
export const text = (value) => h("bdi.text", { title: value }, value);

export const logo = () =>
  h(
    "svg.logo",
    { viewBox: "0 0 32 32", "aria-hidden": "true" },
    h("rect", { width: 32, height: 32, rx: 8 }),
    h("path", { d: "M5 24c7 0 7-16 11-16s4 16 11 16" }),
  );

export const heading = (title, about, ...aside) =>
  h("div.heading", h("div", h("h1", title), h("p.about", about)), aside);

export const card = (title, about, ...content) =>
  h("section.card", h("header", h("h2", title), about && h("p.about", about)), content);

export const tiles = (...each) => h("dl.tiles", each);

export const tile = (name, value, detail) =>
  h("div.tile", h("dt", name), h("dd.value", value), detail && h("dd.detail", detail));

export const note = (...content) => h("p.note", content);

export const problem = (message) => h("p.problem", { role: "alert" }, message);

/** Columns are `{ name, class, cell(row) }`, with `head` and `sort` if the heading needs more. */
export function table(columns, rows, keyOf) {
  const shown = columns.filter(Boolean);
  const head = (column) =>
    h(
      "th",
      { scope: "col", class: column.class, "aria-sort": column.sort },
      column.head ?? column.name,
    );
  const line = (row) =>
    h(
      "tr",
      { key: keyOf(row) },
      shown.map((each) => h("td", { class: each.class }, each.cell(row))),
    );
  return h("table", h("thead", h("tr", shown.map(head))), h("tbody", rows.map(line)));
}
