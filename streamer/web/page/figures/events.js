// How often events come: for one key step by step, and for the busiest keys.

import { heightsOf, outline } from "../charts/bins.js";
import { chart } from "../charts/chart.js";
import { intervalColumn } from "../charts/intervals.js";
import { amountTicks, timeTicks } from "../charts/scales.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { AMOUNT } from "../measures.js";
import { card, nameColumn, NOTHING, note, table, tile, tiles, warnings } from "../parts.js";

const UNIT_NAMES = { "1s": "second", "1m": "minute", "1h": "hour", "1d": "day" };
const unit = (duration) => UNIT_NAMES[duration] ?? duration;
const NOT_COUNTING = "The model was not counting in this time.";

/**
 * One key's `rate`, with its counts from its `history`. The warnings that the history or the
 * `busiest` rates have too are left to the rest of the page.
 */
export function eventsFigure({ rate, history, busiest, controls, title = "Events", now = Date.now() }) {
  if (rate.rate === null) return card(title, null, controls, note(NOT_COUNTING));
  const { interval, next, span, dispersion } = rate;
  const within = AMOUNT.range;
  const elsewhere = [history, busiest].flatMap((answer) => answer?.warnings ?? []);
  const own = rate.warnings?.filter((warning) => !elsewhere.includes(warning));
  return card(
    title,
    format.span(span),
    controls,
    stepsChart(rate, history, now),
    tiles(
      tile(`Events per ${unit(rate.per)}`, format.amount(rate.rate, interval), within(interval)),
      tile(`Next ${unit(span.step)}`, format.amount(next.mean, next.interval), within(next.interval)),
      tile("Events", format.count(rate.events), span.half_life ? "weighted by age" : "in this time"),
    ),
    note(
      `Under each estimate is its ${format.intervalName(rate.level)}.`,
      dispersion && " Steps vary more than chance allows, and both intervals allow for that.",
      Date.parse(span.end) > now && " The last step is not over, so its bar can still grow.",
    ),
    warnings({ warnings: own }),
  );
}

function stepsChart({ rate, per, span }, history, now) {
  const [start, end] = [span.start, span.end].map(Date.parse);
  const step = format.milliseconds(span.step);
  const busy = history.steps
    .map(({ start, observations }) => ({ from: Date.parse(start), count: observations }))
    .filter(({ from, count }) => count && from >= start && from < end)
    .map((bar) => ({ ...bar, to: bar.from + step }));
  const ends = [start, end].map((time) => ({ from: time, to: time, count: 0 }));
  const bars = [ends[0], ...busy, ends[1]];
  const stepAt = (time) => Math.min(time - ((time - start) % step), end - step);
  const read = (time) => {
    const from = stepAt(time);
    const count = format.count(busy.find((bar) => bar.from === from)?.count ?? 0);
    return from + step > now ? `${count} so far` : count;
  };
  const average = (rate * step) / format.milliseconds(per);
  const level = { from: start, to: end, count: average };
  const countOf = (bar) => bar.count;
  return chart({
    label: "The events in each step",
    x: {
      name: "Time (UTC)",
      domain: [start, end],
      limits: [start, end],
      ticks: timeTicks,
      format: (time) => format.moment(stepAt(time)),
    },
    y: {
      name: `Events per ${unit(span.step)}`,
      domain: (view) => heightsOf([...bars, level], countOf, view),
      ticks: amountTicks,
    },
    series: [
      { name: "Events", class: "c0 thin", ...outline(bars, countOf), read },
      {
        name: "Average",
        class: "c1 dashed thin",
        x: [start, end],
        y: [average, average],
        read: () => format.figures(average, 3),
      },
    ],
  });
}

/** A live page says how a key is `named`, and gives the properties that `hold` the rows still. */
export function busiestFigure(busiest, { named, hold = {} } = {}) {
  const rows = busiest.keys;
  if (!rows.length) return card("Events by key", null, note(NOTHING));
  const [{ per, level, span }] = rows;
  const least = AMOUNT.decimals(rows.map((row) => row.interval));
  const estimate = (row) => [{ value: row.rate, interval: row.interval }];
  const columns = [
    nameColumn("Key", rows, (row) => row.key, named && ((row, shown) => named(row.key, shown))),
    intervalColumn(rows, estimate, { measure: AMOUNT, fromZero: true }),
    {
      name: `Per ${unit(per)}`,
      class: "number main",
      cell: (row) => format.amount(row.rate, row.interval, least),
    },
    {
      name: format.intervalName(level),
      class: "number soft range",
      cell: (row) => AMOUNT.range(row.interval, least),
    },
    {
      name: `Next ${unit(span.step)}`,
      class: "number soft range",
      cell: (row) => AMOUNT.range(row.next.interval),
    },
    { name: "Events", class: "number", cell: (row) => format.count(row.events) },
  ];
  const which = rows.length < busiest.total ? `The ${rows.length} busiest of ` : "";
  return card(
    "Events by key",
    `${which}${format.plural(busiest.total, "key")} · ${format.span(span)}`,
    h("div", hold, table(columns, rows, (row) => row.key)),
    warnings(busiest, rows.map((row) => row.key)),
  );
}
