// An experiment's decision in words.

import { h } from "../dom.js";
import * as format from "../format.js";
import { card, heading, note, text } from "../parts.js";
import { answered, askAbout } from "./questions.js";

export function experimentView(model) {
  const slot = askAbout(model, "experiment", "experiment", {});
  return [
    heading([model.name, h("span.badge.experiment", model.kind)], format.plural(model.keys, "unit")),
    card(
      "The decision",
      null,
      answered(slot, ({ verdict, warnings }) => [
        h("p", text(verdict)),
        warnings.map((warning) => note(text(warning))),
      ]),
      note(`For each metric's lift, run: streamer experiment ${model.name}`),
    ),
  ];
}
