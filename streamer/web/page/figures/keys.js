// A page of a model's keys, as estimates with intervals.

import { intervalColumn } from "../charts/intervals.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { table, text } from "../parts.js";

/** A live page says how a key is `named` and `picked`, and makes a column `sortable`. */
export function keysTable(top, drift, { named = text, picked, sortable = () => ({}) } = {}) {
  const changes = new Map(drift?.keys.map(({ key, change }) => [key, change]));
  const column = (name, by, kind, cell) => ({ name, class: kind, cell, ...sortable(name, by) });
  const name = ({ key }) =>
    h("div.named", named(key), changes.has(key) && driftMark(changes.get(key)));
  const estimate = (row) => ({
    value: row.predictive,
    interval: row.interval,
    class: changes.has(row.key) ? "alert" : "c0",
  });
  const least = format.columnDecimals(top.keys.map((row) => row.interval));
  const columns = [
    picked && { head: h("span.unseen", "Compare"), class: "pick", cell: ({ key }) => picked(key) },
    { name: "#", class: "number soft rank wide", cell: (row) => format.count(row.rank) },
    column("Key", "key", "name", name),
    intervalColumn(top.keys, (row) => [estimate(row)]),
    column("Predictive", "predictive", "number main", (row) =>
      format.rate(row.predictive, row.interval, least),
    ),
    column(format.intervalName(top.level), "lower", "number soft wide", (row) =>
      format.range(row.interval, least),
    ),
    column("Trials", "count", "number wide", (row) => format.count(row.trials)),
  ];
  return table(columns, top.keys, (row) => row.key);
}

function driftMark({ before, after, outcome, size, time }) {
  const rose = after.predictive[outcome] > before.predictive[outcome];
  const title = `Drifted ${rose ? "up" : "down"} by ${format.points(size)} around ${format.moment(time)}`;
  const amount = h("span.wide", ` ${format.points(size)}`);
  return h(
    "span.badge.drift",
    { title, role: "img", "aria-label": title },
    rose ? "↑" : "↓",
    amount,
  );
}
