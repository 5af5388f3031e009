// Event rates: of a model's busiest keys, and of one key.

import { h } from "../dom.js";
import { busiestFigure, eventsFigure } from "../figures/events.js";
import * as format from "../format.js";
import { clamp } from "../numbers.js";
import { card, heading } from "../parts.js";
import { route, within } from "../route.js";
import { choice, controls, timeControls } from "./controls.js";
import { answered, askAbout, overTime, versionInTime } from "./questions.js";
import { segmentControls } from "./segments.js";
import { steadied } from "./steady.js";

const BUSIEST = 25;
const UNITS = [
  ["", "step"],
  ["1s", "second"],
  ["1m", "minute"],
  ["1h", "hour"],
  ["1d", "day"],
];

const perControl = () => choice("Per", "per", route().get("per") ?? "", UNITS, {});

const isReplay = ({ newest, keep }) =>
  keep !== null && Date.now() - Date.parse(newest) > format.milliseconds(keep);

/** Silence counts, so time runs to now; but for a replay of old events, to their newest step. */
function askRate(model, name, question, fields) {
  const all = { ...fields, ...overTime(model), per: route().get("per") };
  if (!model.step || isReplay(model)) return askAbout(model, name, question, all);
  const seconds = clamp(format.milliseconds(model.step) / 20_000, 2, 60);
  const version = versionInTime(model, seconds);
  return askAbout(model, name, question, { ...all, at: route().get("at") }, version);
}

/** `about` names the key, and `history` is the slot of its history. */
export function eventsCard(model, about, history, more = { controls: controls(perControl()) }) {
  const rate = askRate(model, "rate", "rate", about);
  if (rate.data && history.data) return eventsFigure({ rate: rate.data, history: history.data, ...more });
  return card(more.title ?? "Events", null, more.controls, answered(rate.data ? history : rate));
}

export function eventsView(model) {
  const together = { key: "default", group_by: "" };
  const history = askAbout(model, "history", "history", { ...together, ...overTime(model) });
  const busiest = askRate(model, "busiest rates", "busiest-rates", { limit: BUSIEST });
  const isRefusedAlike = busiest.error && busiest.error.message === history.error?.message;
  const named = (key, shown) => h("a", { href: within({ key }) }, shown);
  return [
    heading(
      "Event rates",
      "How often events come, whatever their outcome",
      controls(perControl(), timeControls(model, isReplay(model) ? undefined : "now")),
    ),
    segmentControls(model),
    eventsCard(model, together, history, { title: "Events of all keys together", busiest: busiest.data }),
    !isRefusedAlike &&
      answered(busiest, (data) => {
        const { rows, hold } = steadied(data.keys, busiest.isChanged);
        return busiestFigure({ ...data, keys: rows }, { named, hold });
      }),
  ];
}
