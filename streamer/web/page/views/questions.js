// Asking about the model in the URL.

import { h } from "../dom.js";
import { ask } from "../live.js";
import { heading, note, problem } from "../parts.js";
import { route } from "../route.js";

/** Draw an answer; or why there is none. */
export function answered({ data, error }, draw) {
  if (data) return draw(data);
  return error ? problem(error.message) : h("p.note.loading", "Loading…");
}

/** Why a side question was refused, if it was. */
export const refusal = (slot) => slot?.error && !slot.error.passes && problem(slot.error.message);

export function withModel(view) {
  const name = route().get("model");
  const slot = ask("model", `models/${encodeURIComponent(name)}`, {}, { pulse: true });
  if (slot.data) return view(slot.data);
  return [heading(name), refusal(slot), slot.error && note(h("a", { href: "#" }, "All models"))];
}

/** Ask again only when the model has changed, which its small summary shows. */
export const askAbout = (model, name, question, fields, version = JSON.stringify(model)) =>
  ask(name, `models/${model.name}/${question}`, fields, { version });

/** Time runs to the model's newest step, so that a replay of old events has windows too. */
export function overTime(model) {
  const at = route();
  const newest = Date.parse(model.newest) <= Date.now() ? model.newest : null;
  return { window: at.get("window"), half_life: at.get("half_life"), at: at.get("at") ?? newest };
}

/** With no time option chosen, lifetime counts. */
export function timeOptions(model) {
  const isChosen = ["window", "half_life", "at"].some((name) => route().has(name));
  return isChosen ? overTime(model) : {};
}

export const driftOptions = (model) => ({
  ...overTime(model),
  min_change: route().get("min_change"),
});

/** For a category model: the busiest key's belief, and the category in the URL or its likeliest. */
export function chosenCategory(model) {
  if (model.kind === "coin") return { category: null, isKnown: true };
  const version = `${model.outcomes} ${model.keys > 0}`;
  const belief = askAbout(model, "busiest", "busiest", { limit: 1 }, version).data?.keys[0];
  const shares = belief?.predictive ?? {};
  const names = Object.keys(shares).sort((a, b) => shares[b] - shares[a]);
  const category = route().get("category") ?? names[0];
  return { category, names, isKnown: category !== undefined };
}
