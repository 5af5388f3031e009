// One key: its belief, what another prior would make of it, and its history.

import { h } from "../dom.js";
import { quantilesFigure } from "../figures/amounts.js";
import { basis, beliefTiles, categoriesFigure, posteriorFigure } from "../figures/belief.js";
import { historyFigure } from "../figures/history.js";
import { keyTitle } from "../figures/segment.js";
import * as format from "../format.js";
import { card, heading, note, text, warnings } from "../parts.js";
import { reveal } from "../position.js";
import { change, route } from "../route.js";
import { controls, driftControl, durationField, field, timeControls } from "./controls.js";
import { eventsCard } from "./events.js";
import { answered, askAbout, driftOptions, overTime, refusal, timeOptions } from "./questions.js";
import { segmentControls } from "./segments.js";

const CURVES = { density: 300, whole_range: true };
const FEW = 12;
const ROLLING_STEPS = 7;

/** The ranking's category, until the user chooses another here, or none. The ranking keeps its own. */
const shownCategory = () => (route().get("show") ?? route().get("category")) || null;

export function keyView(model) {
  const at = route();
  const key = at.get("key");
  const isCoin = model.kind === "coin";
  const category = isCoin ? at.get("show") : model.outcomes < 2 ? null : shownCategory();
  const outcome = isCoin ? (category ?? "success") : category;
  const fields = { key, category, ...timeOptions(model), ...(outcome === null ? {} : CURVES) };
  const belief = askAbout(model, "belief", "belief", fields);
  const tried = at.has("prior")
    ? askAbout(model, "tried", "belief", { ...fields, prior: at.get("prior") })
    : null;
  const priors = isCoin
    ? ["uniform", "jeffreys", "10,10", "10,90", "100,100"]
    : ["uniform", "jeffreys", "10"];
  const about = (data) => `${basis(data)} · ${format.span(data.span)}`;
  return [
    heading(
      text(keyTitle(key, belief.data?.segment)),
      belief.data ? about(belief.data) : "\u00a0",
      controls(
        timeControls(model),
        field(
          "Try another prior",
          "prior",
          isCoin ? "jeffreys or 10,90" : "jeffreys or 10",
          priors,
          {},
        ),
      ),
    ),
    segmentControls(model),
    refusal(belief) || refusal(tried),
    warnings(belief.data, [key]),
    belief.data ? beliefFigures(belief.data, tried?.data) : !refusal(belief) && answered(belief),
    pastOf(model, { key, category }, outcome),
  ];
}

function beliefFigures(belief, tried) {
  const outcome = belief.density?.outcome;
  return [
    belief.kind === "category" && categories(belief, tried),
    belief.density &&
      h(
        "div.chosen",
        { key: outcome },
        beliefTiles(belief, outcome),
        posteriorFigure(belief, tried),
      ),
  ];
}

function categories(belief, tried) {
  const at = route();
  const isLong = Object.keys(belief.counts).length > FEW;
  const named = (name, shown) => {
    const isChosen = name === shownCategory();
    const onclick = () => {
      if (!isChosen) reveal(".chosen");
      change({ show: isChosen ? "" : name });
    };
    return h("button.link", { "aria-pressed": String(isChosen), onclick }, shown);
  };
  const toggle = () => change({ all: at.has("all") ? null : 1 });
  const footer = h(
    "div.pager",
    h("span.about", "Choose a category for its posterior and its own history."),
    belief.density && h("button", { onclick: () => change({ show: "" }) }, "All categories"),
    isLong && h("button", { onclick: toggle }, at.has("all") ? "Show fewer" : "Show more"),
  );
  return categoriesFigure(belief, { tried, limit: at.has("all") ? Infinity : FEW, named, footer });
}

/**
 * The cards about a key's past. `about` has the key, and its category or quantile.
 * The `outcome` is null for all the categories at once.
 */
export function pastOf(model, about, outcome) {
  if (!model.step) return noHistory(model);
  const fields = { ...about, ...overTime(model) };
  const usual = `${Number.parseInt(model.step) * ROLLING_STEPS}${model.step.at(-1)}`;
  const whole = askAbout(model, "history", "history", fields);
  const rolling =
    outcome === null
      ? null
      : askAbout(model, "rolling", "history", {
          ...fields,
          rolling: route().get("rolling") ?? usual,
        });
  const drift = askAbout(model, "drift", "drift", { ...about, ...driftOptions(model) });
  const isAmount = model.kind === "amount";
  const length = rolling && durationField(model, "Rolling", "rolling", usual, {});
  if (!whole.data) return card("History", null, answered(whole));
  return [
    isAmount && quantilesFigure(rolling.data, controls(length)),
    historyFigure({
      history: whole.data,
      rolling: rolling?.data,
      drift: drift.data,
      outcome,
      controls: controls(!isAmount && length, driftControl(model)),
    }),
    refusal(rolling),
    refusal(drift),
    eventsCard(model, { key: about.key }, whole),
  ];
}

const noHistory = ({ name }) =>
  card(
    "History",
    null,
    note("This model keeps none. For history, windows and drift from now on:"),
    h("pre", `streamer define ${name} --step 1h --keep 30d`),
  );
