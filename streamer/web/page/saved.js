// A standalone page: the dashboard's figures, from answers that are saved in the page itself.

import { h, patch } from "./dom.js";
import { beliefTiles, categoriesFigure, posteriorFigure } from "./figures/belief.js";
import { compareFigures } from "./figures/compare.js";
import { historyFigure } from "./figures/history.js";
import { keysTable } from "./figures/keys.js";
import { scoreFigures } from "./figures/score.js";
import * as format from "./format.js";
import { card, heading, logo, text } from "./parts.js";

const MOST_CATEGORIES = 50;

function keyFigures({ belief, ...overTime }) {
  const outcome = belief.density?.outcome;
  const isListed = outcome !== undefined && Object.hasOwn(belief.counts, outcome);
  return [
    isListed && [beliefTiles(belief, outcome), posteriorFigure(belief)],
    belief.kind === "category" && categoriesFigure(belief, { limit: MOST_CATEGORIES }),
    overTime.history && historyFigure({ ...overTime, outcome }),
  ];
}

function topFigure({ top, drift }) {
  const which = top.keys.length < top.total ? `The first ${top.keys.length} of ` : "";
  const about = `${which}${format.plural(top.total, "key")}, by the lower end of the interval`;
  return card(["Rate of ", text(format.outcome(top, top.category))], about, keysTable(top, drift));
}

const saved = JSON.parse(document.getElementById("answers").textContent);
const { model, keys = [], comparison, top, score } = saved;
const beliefs = keys.map(({ belief }) => belief);
const covered = format.span((score ?? top ?? beliefs[0]).span);
const title = keys.length === 1 ? [model, " / ", text(beliefs[0].key)] : model;

patch(
  document.getElementById("page"),
  h("header.bar", h("div", h("span.brand", logo(), "streamer"))),
  h(
    "main",
    heading(title, `${covered} · saved ${format.moment(saved.time)} UTC`),
    score && scoreFigures(score),
    top && topFigure(saved),
    comparison && compareFigures(comparison, beliefs),
    keys.map((key) => [keys.length > 1 && h("h2.divider", text(key.belief.key)), keyFigures(key)]),
  ),
);
