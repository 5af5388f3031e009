// One key's belief. `tried` is the same belief under another prior.

import { bulk, densities } from "../charts/densities.js";
import { intervalColumn } from "../charts/intervals.js";
import * as format from "../format.js";
import { card, note, table, text, tile, tiles } from "../parts.js";

export function rateName({ kind, labels }, outcome) {
  if (labels) return `Rate of ${format.outcome({ labels }, outcome)}`;
  return kind === "coin" ? "Success rate" : "Share of the category";
}

const priorOf = (belief) => format.prior(belief.prior, belief.kind);

export function beliefTiles(belief, outcome) {
  const ends = belief.interval[outcome];
  const estimate = (of) => format.rate(of?.[outcome], ends);
  const name = text(format.outcome(belief, outcome));
  const hits = format.count(belief.counts[outcome]);
  return tiles(
    tile("Predictive", estimate(belief.predictive), "chance on the next trial"),
    tile(format.intervalName(belief.level), format.range(ends), "equal-tailed, credible"),
    tile("MAP", estimate(belief.map), belief.map ? "posterior mode" : "no single mode"),
    tile("MLE", estimate(belief.mle), belief.mle ? "from the counts alone" : "no data yet"),
    tile("Observations", format.count(belief.observations), [hits, " × ", name]),
  );
}

export function posteriorFigure(belief, tried) {
  const { outcome, x, ...heights } = belief.density;
  const ends = belief.interval[outcome];
  const posterior = { name: "Posterior", class: "c0", x, y: heights.posterior, filled: ends };
  const likelihood = { name: "Likelihood", class: "c1 dashed sparse", x, y: heights.likelihood };
  const prior = { name: "Prior", class: "plain", x, y: heights.prior };
  const other = tried?.density && {
    name: "Posterior, other prior",
    class: "c3",
    x: tried.density.x,
    y: tried.density.posterior,
  };
  const marks = [
    { label: "Predictive", class: "c0", x: belief.predictive[outcome] },
    { label: "MAP", class: "c2 dashed", x: belief.map?.[outcome] },
    { label: "MLE", class: "c1 dashed", x: belief.mle?.[outcome] },
  ].filter((mark) => mark.x != null);

  const inView = [...ends, ...bulk(posterior), ...(other ? bulk(other) : [])];
  const [low, high] = [Math.min(...inView), Math.max(...inView)];
  // Against a strong prior the likelihood lies elsewhere. Show both, unless one would be a sliver.
  const both = [low, high, ...bulk(likelihood)];
  const fits = belief.mle && Math.max(...both) - Math.min(...both) < 20 * (high - low);

  const isCoin = belief.kind === "coin";
  return card(
    isCoin ? "Belief" : ["Belief about ", text(outcome)],
    [
      `Prior ${priorOf(belief)}`,
      isCoin && ` → posterior ${format.beta(belief.alpha, belief.beta)}`,
    ],
    densities({
      label: `Prior, likelihood and posterior. Predictive ${format.rate(marks[0].x, ends)}`,
      name: rateName(belief, outcome),
      curves: [posterior, other, belief.mle && likelihood, prior].filter(Boolean),
      inView: fits ? both : inView,
      legend: [{ name: format.intervalName(belief.level), class: "c0 area" }],
      marks,
      markRows: 3,
    }),
    tried && outcome in tried.counts && priorEffect(belief, tried, outcome),
  );
}

function priorEffect(belief, tried, outcome) {
  const [own, other] = [belief.predictive[outcome], tried.predictive[outcome]];
  const ends = tried.interval[outcome];
  return note(
    `With the prior ${priorOf(tried)}, the predictive is ${format.rate(other, ends)} `,
    `(${format.range(ends)}): it moves by ${format.points(other - own)}.`,
  );
}

/** The `limit` likeliest categories. `named` draws a category's name. */
export function categoriesFigure(belief, { tried, limit, named = text, footer }) {
  const { predictive, interval, counts } = belief;
  const rows = Object.keys(predictive)
    .sort((a, b) => predictive[b] - predictive[a])
    .slice(0, limit);
  const total = Object.keys(predictive).length + (belief.rest?.categories ?? 0);
  const isTried = (name) => tried && Object.hasOwn(tried.predictive, name);
  const estimate = (of, name) => ({ value: of.predictive[name], interval: of.interval[name] });
  const estimates = (name) => [
    estimate(belief, name),
    ...(isTried(name) ? [{ ...estimate(tried, name), class: "c3" }] : []),
  ];
  const least = format.columnDecimals(rows.map((name) => interval[name]));
  const shown = (of, name) => format.rate(of.predictive[name], of.interval[name], least);
  const columns = [
    { name: "Category", class: "name", cell: named },
    { name: "Count", class: "number wide", cell: (name) => format.count(counts[name]) },
    intervalColumn(rows, estimates, { fromZero: true }),
    { name: "Predictive", class: "number main", cell: (name) => shown(belief, name) },
    tried && {
      name: "Other prior",
      class: "number c3 tinted wide",
      cell: (name) => (isTried(name) ? shown(tried, name) : "–"),
    },
    {
      name: format.intervalName(belief.level),
      class: "number soft wide",
      cell: (name) => format.range(interval[name], least),
    },
  ];
  const which = rows.length < total ? `The ${format.count(rows.length)} likeliest of ` : "";
  return card(
    "What comes next",
    `${which}${format.plural(total, "category", "categories")} · prior ${priorOf(belief)}`,
    table(columns, rows, (name) => name),
    footer,
  );
}
