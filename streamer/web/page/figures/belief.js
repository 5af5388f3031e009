// One key's belief. `tried` is the same belief under another prior.

import { bulk, densities } from "../charts/densities.js";
import { intervalColumn } from "../charts/intervals.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { shortName } from "../names.js";
import { card, nameColumn, note, table, text, tile, tiles } from "../parts.js";

const UNSCROLLED = 20; // a longer list would push what is below it far off the screen

const priorOf = (belief) => format.prior(belief.prior, belief.kind);

const outcomesOf = (belief) =>
  Object.keys(belief.predictive).length + (belief.rest?.categories ?? 0);

/** With over two outcomes, the mode of all shares together is not the peak of one share's curve. */
const isJoint = (belief) => outcomesOf(belief) > 2;
const mapName = (belief) => (isJoint(belief) ? "Joint MAP" : "MAP");

/** What a belief rests on. */
export const basis = ({ observations, kind }) =>
  observations || kind === "amount"
    ? format.plural(observations, "observation")
    : "No observations, so this is the prior";

export function beliefTiles(belief, outcome) {
  const ends = belief.interval[outcome];
  const estimate = (of) => format.rate(of?.[outcome], ends);
  const name = format.outcome(belief, outcome);
  const mode = isJoint(belief) ? "mode of all shares together" : "posterior mode";
  const hits = format.count(belief.counts[outcome]);
  return tiles(
    tile("Predictive", estimate(belief.predictive), "chance on the next trial"),
    tile(format.intervalName(belief.level), format.range(ends), "equal-tailed, credible"),
    tile(mapName(belief), estimate(belief.map), belief.map ? mode : "no single mode"),
    tile("MLE", estimate(belief.mle), belief.mle ? "from the counts alone" : "no data yet"),
    tile("Observations", format.count(belief.observations), [
      hits,
      ' of them "',
      text(name, shortName(name)),
      '"',
    ]),
  );
}

export function posteriorFigure(belief, tried) {
  const { outcome, x, ...heights } = belief.density;
  const ends = belief.interval[outcome];
  const posterior = { name: "Posterior", class: "c0", x, y: heights.posterior, filled: ends };
  const likelihood = { name: "Likelihood", class: "c1 dashed sparse", x, y: heights.likelihood };
  const prior = { name: "Prior", class: "plain", x, y: heights.prior };
  const other = tried?.density?.outcome === outcome && {
    name: "Posterior, other prior",
    class: "c3",
    x: tried.density.x,
    y: tried.density.posterior,
  };
  const marks = [
    { label: "Predictive", class: "c0", x: belief.predictive[outcome] },
    { label: mapName(belief), class: "c2 dashed", x: belief.map?.[outcome] },
    { label: "MLE", class: "c1 dashed", x: belief.mle?.[outcome] },
    { label: "Other MAP", class: "c3 dashed", x: other ? tried.map?.[outcome] : null },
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
      isCoin && outcome === "failure" && mirrored(belief),
    ],
    densities({
      label: `Prior, likelihood and posterior. Predictive ${format.rate(marks[0].x, ends)}`,
      name: format.rateName(belief, outcome),
      curves: [posterior, other, belief.mle && likelihood, prior].filter(Boolean),
      inView: fits ? both : inView,
      legend: [{ name: format.intervalName(belief.level), class: "c0 area" }],
      marks,
      markRows: other ? 4 : 3,
    }),
    other && priorEffect(belief, tried, outcome),
    isJoint(belief) &&
      belief.map &&
      note(
        "The joint MAP is this category's share in the likeliest set of all shares. ",
        "The curve is about this share alone, so its peak can lie elsewhere.",
      ),
  );
}

/** A coin's Beta is always written for success, since that is how a prior is given. */
function mirrored(belief) {
  const [success, failure] = ["success", "failure"].map((name) => {
    const label = format.outcome(belief, name);
    return text(label, shortName(label));
  });
  return [' for "', success, '". The curves are for "', failure, '"'];
}

function priorEffect(belief, tried, outcome) {
  const [own, other] = [belief.predictive[outcome], tried.predictive[outcome]];
  const ends = tried.interval[outcome];
  return note(
    `With the prior ${priorOf(tried)}, the predictive is ${format.rate(other, ends)} `,
    `(${format.range(ends)}): it moves by ${format.points(other - own)}. `,
    tried.map
      ? `The ${isJoint(tried) ? "joint " : ""}MAP is ${format.rate(tried.map[outcome], ends)}.`
      : "There is no single mode, so no MAP.",
  );
}

/** The `limit` likeliest categories. `named(name, shown)` may make a name a control. */
export function categoriesFigure(belief, { tried, limit, named, footer }) {
  const { predictive, interval, counts } = belief;
  const rows = Object.keys(predictive)
    .sort((a, b) => predictive[b] - predictive[a])
    .slice(0, limit);
  const total = outcomesOf(belief);
  const isTried = (name) => tried && Object.hasOwn(tried.predictive, name);
  const estimate = (of, name) => ({ value: of.predictive[name], interval: of.interval[name] });
  const estimates = (name) => [
    estimate(belief, name),
    ...(isTried(name) ? [{ ...estimate(tried, name), class: "c3" }] : []),
  ];
  const least = format.columnDecimals(rows.map((name) => interval[name]));
  const shown = (of, name, what = "predictive") =>
    format.rate(of[what]?.[name], of.interval[name], least);
  const ofTried = (heading, what) =>
    tried && {
      name: heading,
      class: "number c3 tinted",
      cell: (name) => (isTried(name) ? shown(tried, name, what) : "–"),
    };
  const columns = [
    nameColumn("Category", rows, (name) => name, named),
    intervalColumn(rows, estimates, { fromZero: true }),
    { name: "Predictive", class: "number main", cell: (name) => shown(belief, name) },
    {
      name: format.intervalName(belief.level),
      class: "number soft range",
      cell: (name) => format.range(interval[name], least),
    },
    { name: "Count", class: "number", cell: (name) => format.count(counts[name]) },
    tried && { name: mapName(belief), class: "number", cell: (name) => shown(belief, name, "map") },
    ofTried("Other predictive", "predictive"),
    ofTried("Other MAP", "map"),
  ];
  const which = rows.length < total ? `The ${format.count(rows.length)} likeliest of ` : "";
  const about = [
    `${which}${format.plural(total, "category", "categories")}`,
    rows.length > 0 && `prior ${priorOf(belief)}`,
    rows.length > 0 && tried && `other prior ${priorOf(tried)}`,
  ];
  return card(
    "What comes next",
    about.filter(Boolean).join(" · "),
    rows.length
      ? h("div", { class: rows.length > UNSCROLLED && "scrolls" }, table(columns, rows, String))
      : note("This key has seen none of them."),
    footer,
  );
}
