// A key's belief over time, with the change that `drift` found.

import { chart } from "../charts/chart.js";
import { extent, padded, rateTicks, timeTicks } from "../charts/scales.js";
import * as format from "../format.js";
import { card, note, text } from "../parts.js";
import { rateName } from "./belief.js";

const MOST_BANDS = 5;
const WARM_UP = 0.06; // the share of steps whose wide intervals may run off the plot

/** `rolling` is a second history of the same `outcome`. With no outcome, the likeliest are drawn. */
export function historyFigure({ history, rolling, drift, outcome, controls }) {
  if (!history.steps.length)
    return card("History", null, controls, note("No observations in this time."));
  const last = history.steps.at(-1).predictive;
  const likeliest = Object.keys(last).sort((a, b) => last[b] - last[a]);
  const isOne = outcome != null && Object.hasOwn(last, outcome);
  const series = isOne
    ? [band(history, outcome, history.span.half_life ? "Fading" : "Cumulative", "c0")]
    : likeliest.slice(0, MOST_BANDS).map((name, i) => band(history, name, name, `c${i}`));
  if (isOne && rolling?.steps.length && Object.hasOwn(rolling.steps[0].predictive, outcome)) {
    series.push(band(rolling, outcome, `Rolling ${rolling.rolling}`, "c2 thin faint"));
  }
  const found = drift?.keys.find((key) => key.drift);
  const times = series[0].x;
  const domain = times.length > 1 ? extent(times) : [times[0] - 1000, times[0] + 1000];
  const change = found && Date.parse(found.change.time);
  const levels = found && isOne ? beforeAndAfter(found.change, outcome, domain) : [];
  return card(
    "History",
    `Predictive and ${format.intervalName(history.level)} after each step of ${history.span.step}`,
    controls,
    chart({
      label: "The belief over time",
      x: { name: "Time (UTC)", domain, limits: domain, ticks: timeTicks, format: format.moment },
      y: {
        name: isOne ? rateName(history, outcome) : "Share",
        domain: (view) => heights(series, view),
        ticks: rateTicks,
      },
      series: [...series, ...levels],
      legend: levels.length ? [{ name: "Before and after", class: "alert dashed" }] : [],
      marks: found ? [{ label: "Change", class: "alert", x: change }] : [],
      markRows: 1,
      shaded: found && [found.change.earliest, found.change.latest].map(Date.parse),
      snap: true,
    }),
    drift && note(found ? changeSentence(found, history.kind) : "No change found in this time."),
  );
}

function band({ steps }, outcome, name, colour) {
  const x = steps.map((step) => Date.parse(step.start));
  const read = (time) => {
    const step = steps[x.indexOf(time)];
    const ends = step?.interval[outcome];
    return step && `${format.rate(step.predictive[outcome], ends)} (${format.range(ends)})`;
  };
  const [low, high] = [0, 1].map((end) => steps.map((step) => step.interval[outcome][end]));
  return {
    name,
    class: colour,
    x,
    y: steps.map((step) => step.predictive[outcome]),
    low,
    high,
    read,
  };
}

function heights(series, [from, to]) {
  const values = series.flatMap(({ x, y, low, high }) =>
    x.flatMap((time, i) => {
      if ((x[i + 1] ?? time) < from || (x[i - 1] ?? time) > to) return [];
      return i < Math.floor(x.length * WARM_UP) ? [y[i]] : [y[i], low[i], high[i]];
    }),
  );
  return values.length ? padded(extent(values), 0.06) : [0, 1];
}

function beforeAndAfter({ time, before, after }, outcome, [start, end]) {
  if (!Object.hasOwn(before.predictive, outcome)) return [];
  const level = ({ predictive }, x) => ({
    class: "alert dashed thin",
    x,
    y: x.map(() => predictive[outcome]),
  });
  return [level(before, [start, Date.parse(time)]), level(after, [Date.parse(time), end])];
}

function changeSentence({ change, probability }, kind) {
  const { outcome, before, after, time } = change;
  const [was, now] = [before, after].map((side) =>
    format.rate(side.predictive[outcome], side.interval[outcome]),
  );
  return [
    kind === "coin" ? "The rate" : ["The share of ", text(outcome)],
    ` went from ${was} to ${now} around ${format.moment(time)}. `,
    `Probability of a change: ${format.chance(probability)}.`,
    change.earliest !== change.latest && " The shading holds its time with probability 95%.",
  ];
}
