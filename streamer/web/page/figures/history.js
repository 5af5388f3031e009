// A key's belief over time, with the change that `drift` found.

import { chart } from "../charts/chart.js";
import { extent, timeTicks } from "../charts/scales.js";
import * as format from "../format.js";
import { measureOf, withRange } from "../measures.js";
import { clamp, median } from "../numbers.js";
import { card, NOTHING, note, text } from "../parts.js";

const MOST_BANDS = 5;
const VAGUE = 4; // an interval so many times as wide as the usual one may run off the plot
const SURE = 0.99; // the probability from which `drift` reports a change

/**
 * `rolling` is a second history of the same outcome. A history of amounts says itself what it is
 * about. Of any other, with no `outcome`, the likeliest are drawn.
 */
export function historyFigure({ history, rolling, drift, outcome: chosen, controls }) {
  if (!history.steps.length) return card("History", null, controls, note(NOTHING));
  const measure = measureOf(history);
  const outcome = history.kind === "amount" ? (history.quantile ?? "mean") : chosen;
  const last = history.steps.at(-1).predictive ?? {};
  const likeliest = Object.keys(last).sort((a, b) => last[b] - last[a]);
  const isOne = outcome != null && Boolean(measure.at(history.steps[0], outcome));
  const series = isOne
    ? [band(history, outcome, history.span.half_life ? "Fading" : "Cumulative", "c0")]
    : likeliest.slice(0, MOST_BANDS).map((name, i) => band(history, name, name, `c${i}`));
  if (isOne && rolling?.steps.length && measure.at(rolling.steps[0], outcome)) {
    series.push(band(rolling, outcome, `Rolling ${rolling.rolling}`, "c2 thin faint"));
  }
  const found = drift?.keys.find((key) => key.drift);
  const change = found && Date.parse(found.change.time);
  const levels = found && isOne ? beforeAndAfter(found.change, outcome, series, measure) : [];
  return card(
    "History",
    `${measure.estimateName(history)} and ${format.intervalName(history.level)} after each step of ${history.span.step}`,
    controls,
    bandsChart(
      history,
      series,
      { name: isOne ? measure.name(history, outcome) : "Share" },
      {
        label: "The belief over time",
        series: [...series, ...levels],
        legend: levels.length ? [{ name: "Before and after", class: "alert dashed" }] : [],
        marks: found ? [{ label: "Change", class: "alert", x: change }] : [],
        markRows: 1,
        shaded: found && [found.change.earliest, found.change.latest].map(Date.parse),
      },
    ),
    drift && note(finding(drift, history)),
  );
}

const timesOf = ([{ x }]) => (x.length > 1 ? extent(x) : [x[0] - 1000, x[0] + 1000]);

/** A chart of a history's `bands`, with a name for its `y` axis. `more` adds to its spec. */
export function bandsChart(history, bands, y, more) {
  const [domain, { ticks, padded }] = [timesOf(bands), measureOf(history)];
  const drawn = more.series ?? bands;
  return [
    chart({
      x: { name: "Time (UTC)", domain, limits: domain, ticks: timeTicks, format: format.moment },
      y: { domain: (view) => padded(heights(drawn, view), 0.06), ticks, ...y },
      series: bands,
      snap: true,
      ...more,
    }),
    bands.some(({ y }) => y.includes(null)) && note("A gap is a time without observations."),
  ];
}

/** Whether each step's belief has forgotten the data, and so is falling back to the prior. */
function gaps({ steps, rolling, span }) {
  const memory = Math.min(...[rolling, span.half_life].filter(Boolean).map(format.milliseconds));
  let lastBusy = -Infinity;
  return steps.map(({ start, observations }) => {
    if (observations) lastBusy = Date.parse(start);
    return Date.parse(start) - lastBusy >= memory;
  });
}

export function band(history, outcome, name, colour) {
  const [{ steps }, measure] = [history, measureOf(history)];
  const each = steps.map((step) => measure.at(step, outcome));
  const isGap = gaps(history);
  const x = steps.map((step) => Date.parse(step.start));
  const read = (time) => {
    const place = x.indexOf(time);
    if (place < 0) return null;
    return y[place] === null ? "no observations" : withRange(measure, each[place]);
  };
  const y = each.map(({ value }, i) => (isGap[i] ? null : value));
  const [low, high] = [0, 1].map((end) => each.map((at) => at.interval?.[end] ?? at.value));
  return { name, class: colour, x, y, low, high, read };
}

/** A step that rests on very little must not flatten the others, unless it surely differs. */
function heights(series, [from, to]) {
  const values = series.flatMap(({ x, y, low = y, high = y }) => {
    const isInView = (i) => (x[i + 1] ?? x[i]) >= from && (x[i - 1] ?? x[i]) <= to;
    const places = [...x.keys()].filter((i) => y[i] !== null && isInView(i));
    const level = median(places.map((i) => y[i]));
    const usual = median(places.map((i) => high[i] - low[i]));
    return places.flatMap((i) => {
      const nearest = clamp(level, low[i], high[i]);
      const isVague = high[i] - low[i] > VAGUE * Math.max(usual, Math.abs(nearest - level));
      return isVague ? [nearest] : [y[i], low[i], high[i]];
    });
  });
  return values.length ? extent(values) : [0, 1];
}

function beforeAndAfter({ time, before, after }, outcome, series, measure) {
  if (!measure.at(before, outcome)) return [];
  const [start, end] = timesOf(series);
  const level = (side, x) => ({
    class: "alert dashed thin",
    x,
    y: x.map(() => measure.at(side, outcome).value),
  });
  return [level(before, [start, Date.parse(time)]), level(after, [Date.parse(time), end])];
}

/** A likely change is told even if it is too small or too unsure to be marked. */
function finding({ keys: [found], min_change: least }, history) {
  const { change, probability, drift: isMarked } = found;
  if (!change) return "It takes observations in two steps to look for a change.";
  if (probability <= 0.5) return "No change found in this time.";
  const { outcome, before, after, time } = change;
  const measure = measureOf(history);
  const [was, now] = [before, after]
    .map((side) => measure.at(side, outcome))
    .map(({ value, interval }) => measure.text(value, interval));
  const subject = {
    coin: "The rate",
    category: ["The share of ", outcome !== undefined && text(outcome)],
    amount: `The ${measure.estimateName(history).toLowerCase()}`,
  };
  const isSure = probability >= SURE;
  const unmarked = isSure
    ? ` It is not marked, because it is smaller than ${measure.difference(least)}.`
    : ` A change is marked once that reaches ${format.percent(SURE, 0)}.`;
  return [
    subject[history.kind],
    ` ${isSure ? "went" : "may have gone"} from ${was} to ${now} around ${format.moment(time)}. `,
    `Probability of a change: ${format.chance(probability)}.`,
    isMarked
      ? change.earliest !== change.latest && " It is 95% likely to lie in the shaded time."
      : unmarked,
  ];
}
