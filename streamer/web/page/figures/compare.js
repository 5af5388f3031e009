// Several keys side by side: the verdict, their posteriors and the numbers behind it.

import { bulk, densities } from "../charts/densities.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { card, problem, table, text } from "../parts.js";
import { rateName } from "./belief.js";

/** `beliefs` holds the keys' beliefs with their densities, as far as they have arrived. */
export function compareFigures(comparison, beliefs, named = text) {
  const rows = comparison.keys.map((row, place) => ({ ...row, colour: `c${place}` }));
  const kind = beliefs.find(Boolean)?.kind;
  const isWon = comparison.winner !== null;
  const curves = rows.flatMap(({ key, colour }) => {
    const belief = beliefs.find((each) => each?.key === key);
    if (!belief) return [];
    const { x, posterior, outcome } = belief.density;
    return [{ name: key, class: colour, x, y: posterior, filled: belief.interval[outcome] }];
  });
  return [
    h(
      "p.verdict",
      { class: isWon && "won" },
      h("span.badge", isWon ? "Winner" : "Undecided"),
      h("span", comparison.verdict),
    ),
    comparison.warnings.map(problem),
    curves.length > 0 &&
      card(
        kind === "coin" ? "Posteriors" : ["Posteriors for ", text(comparison.category)],
        `Shaded: each key's ${format.intervalName(comparison.level)}`,
        densities({
          label: "The posteriors of the keys",
          name: rateName({ kind, labels: comparison.labels }, comparison.category),
          curves,
          leastHeight: 0.1,
          inView: curves.flatMap((curve) => [...bulk(curve), ...curve.filled]),
        }),
      ),
    card(
      "Which is best",
      `${comparison.lower_is_better ? "Lower" : "Higher"} is better. Expected loss is the rate given up, on average, by choosing a key. The lift's interval holds however often you look.`,
      table(columns(comparison, named), rows, (row) => row.key),
    ),
  ];
}

function columns({ level, keys }, named) {
  const least = format.columnDecimals(keys.map((row) => row.interval));
  const meter = (row) =>
    h(
      "div.meter",
      { class: row.colour },
      h(
        "svg.wide",
        { "aria-hidden": "true" },
        h("rect", { width: format.percent(row.p_best), height: "100%" }),
      ),
      h("span", format.chance(row.p_best)),
    );
  const lift = ({ lift, anytime_lift_interval: ends }) => {
    if (lift === null) return h("span.soft", "baseline");
    const decimals = ends ? format.decimalsFor(ends[1] - ends[0]) : 1;
    const reach = ends?.map((end) => format.signed(end, decimals)).join(" to ");
    return [format.signed(lift, decimals), reach && h("span.soft", ` (${reach})`)];
  };
  const name = (row) =>
    h(
      "div.named",
      h("span.swatch", { class: row.colour }),
      named(row.key),
      row.beaten && h("span.soft", "beaten"),
    );
  return [
    { name: "Key", class: "name", cell: name },
    { name: "P(best)", class: "number main", cell: meter },
    { name: "Expected loss", class: "number", cell: (row) => format.points(row.expected_loss) },
    {
      name: "Predictive",
      class: "number",
      cell: (row) => format.rate(row.predictive, row.interval, least),
    },
    {
      name: format.intervalName(level),
      class: "number soft wide",
      cell: (row) => format.range(row.interval, least),
    },
    { name: "Lift", class: "number wide", cell: lift },
    { name: "Trials", class: "number wide", cell: (row) => format.count(row.trials) },
  ];
}
