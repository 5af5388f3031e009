// The picked keys, compared. The first is the baseline.

import { h } from "../dom.js";
import { compareFigures } from "../figures/compare.js";
import * as format from "../format.js";
import { heading, note, text } from "../parts.js";
import { route, within } from "../route.js";
import { categoryControl, choice, controls, timeControls } from "./controls.js";
import { answered, askAbout, chosenCategory, timeOptions } from "./questions.js";

export const MOST_COMPARED = 8; // as many as there are colours that can be told apart

export function compareView(model) {
  const at = route();
  const keys = at.getAll("pick");
  const chosen = chosenCategory(model);
  const { category } = chosen;
  const back = h("a.button", { href: within({ pick: keys, category }) }, "Change keys");
  if (keys.length < 2 || keys.length > MOST_COMPARED || !chosen.isKnown) {
    return [
      heading("Compare", null, back),
      note(`Pick from 2 to ${MOST_COMPARED} keys that have observations.`),
    ];
  }
  const fields = { category, ...timeOptions(model) };
  const best = at.get("best") ?? "";
  const comparison = askAbout(model, "compare", "compare", {
    ...fields,
    keys,
    lower_is_better: best === "lowest",
  });
  const beliefs = keys.map(
    (key) => askAbout(model, `belief ${key}`, "belief", { ...fields, key, density: 300 }).data,
  );
  const named = (key) => h("a", { href: within({ key, category }) }, text(key));
  return [
    heading(
      `Compare ${keys.length} keys`,
      comparison.data ? format.span(comparison.data.span) : "\u00a0",
      controls(
        categoryControl(model, chosen),
        choice("Best is", "best", best, [
          ["", "highest"],
          ["lowest", "lowest"],
        ]),
        timeControls(model),
        back,
      ),
    ),
    answered(comparison, (data) => compareFigures(data, beliefs, named)),
  ];
}
