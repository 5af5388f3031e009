// Alerts: all rules and what they have announced, or one rule and its past.

import { h } from "../dom.js";
import { alertsFigures, meaning, standing } from "../figures/alerts.js";
import { episodesFigures } from "../figures/episodes.js";
import { noticesFigure, undelivered } from "../figures/notices.js";
import * as format from "../format.js";
import { isStalled } from "../health.js";
import { ask } from "../live.js";
import { card, heading, nameColumn, note, table, tile } from "../parts.js";
import { link, linkWith, route } from "../route.js";
import { controls, field } from "./controls.js";
import { allModels, answered, everySoOften, refusal } from "./questions.js";

const JUDGED_EVERY = 2_000; // as by the notifier
const REPLAYED_EVERY = 30; // seconds
const MOST_EPISODES = 1_000;
const MOST_NOTICES = 20;
const MOST_FIRING = { all: 10, one: 200 };

const askAlerts = (fields) => ask("alerts", "alerts", fields, { period: JUDGED_EVERY });

/** Why an answer that has no problems of its own is still no all-clear. */
function doubt(slot) {
  if (slot.error || slot.isOverdue) return "This answer is old, and no newer one has come.";
  return !route().has("at") && isStalled() ? "Events may not be reaching the counts." : null;
}

/** For the overview. Only a model with rules costs a question. */
export function alertsTile(models) {
  const rules = models.flatMap((model) => Object.keys(model.alerts ?? {})).length;
  const to = (label) => h("a", { href: link({ view: "alerts" }) }, label);
  if (!rules) return tile("Alerts", "–", to("No rules yet"));
  const slot = askAlerts({});
  const { label, tone } = slot.data
    ? standing(slot.data, { doubt: doubt(slot) })
    : { label: slot.error ? "Cannot tell" : "…", tone: "unsure" };
  return tile(
    "Alerts",
    h("span.toned", { class: tone }, label),
    to(`See ${format.plural(rules, "rule")}`),
  );
}

export function alertsView() {
  const [name, at] = [route().get("rule"), route().get("at")];
  allModels(); // the bar tells from them whether counting is behind
  const rules = ask("rules", "rules", {}, { period: JUDGED_EVERY }).data?.rules ?? [];
  const rule = rules.find((each) => each.name === name);
  const now = askAlerts({ rule: name, at });
  const notices = ask(
    "notices",
    "notices",
    { rule: name, limit: MOST_NOTICES },
    { period: JUDGED_EVERY },
  );
  const keyLink = (row, shown) => {
    const of = rule ?? rules.find((each) => each.name === row.rule);
    return of ? h("a", { href: linkToKey(of, row.key) }, shown) : shown;
  };
  const limit = name === null ? MOST_FIRING.all : MOST_FIRING.one;
  const judged = (alerts) =>
    alerts.rules.length
      ? alertsFigures(alerts, { doubt: doubt(now), limit, ruleLink, keyLink })
      : noRules();
  return [
    heading(
      name ?? "Alerts",
      rule
        ? ["Fires for a key of ", modelLink(rule), " when ", meaning(rule)]
        : "The keys for which a rule fires",
      controls(field("As of", "at", "now")),
    ),
    answered(now, judged),
    notices.data && undelivered(notices.data.destinations),
    name === null && rules.length > 0 && rulesCard(rules, now),
    rule && past(rule, at, keyLink),
    notices.data && (name === null || rule) && noticesFigure(notices.data.notices, MOST_NOTICES),
  ];
}

const ruleLink = (rule, shown = rule) => h("a", { href: linkWith({ rule }) }, shown);
const modelLink = ({ model }) => h("a", { href: link({ model }) }, model);

/** The key as the rule sees it: its history's rolling line is what the rule judges. */
function linkToKey({ model, category, quantile, window, only, group_by: groups }, key) {
  return link({
    model,
    key,
    category: category?.join(","),
    show: category?.join(","), // a coin's ranking is always of successes, and ignores the category
    quantile,
    rolling: window,
    only: Object.entries(only ?? {}).flatMap(([name, all]) => all.map((each) => `${name}=${each}`)),
    group_by: groups?.length === 0 ? "" : groups,
    at: route().get("at"),
  });
}

function rulesCard(rules, now) {
  const state = ({ name }) => {
    if (!now.data?.rules.includes(name)) return "–";
    const { label, tone } = standing(now.data, { rule: name, doubt: doubt(now) });
    return h("span.badge", { class: tone }, label);
  };
  const columns = [
    nameColumn(
      "Rule",
      rules,
      (rule) => rule.name,
      (rule, shown) => ruleLink(rule.name, shown),
    ),
    { name: "Fires when", class: "words sentence", cell: meaning },
    { name: "Model", class: "words", cell: modelLink },
    { name: "State", class: "words time", cell: state },
  ];
  return card(
    "Rules",
    "Choose one to see when it fired",
    table(columns, rules, (rule) => rule.name),
  );
}

function past(rule, at, keyLink) {
  const version = JSON.stringify([rule, everySoOften(REPLAYED_EVERY)]);
  const slot = ask("past", "backtest", { rule: rule.name, at, limit: MOST_EPISODES }, { version });
  return slot.data
    ? episodesFigures(slot.data, keyLink)
    : card("When it fired", null, refusal(slot) ? note(slot.error.message) : answered(slot));
}

const noRules = () =>
  card(
    "No rules yet",
    null,
    note("Nothing is watched. A rule watches each key of a model that keeps history:"),
    h("pre", "streamer rule errors --model errors --above 0.02 --window 5m"),
  );
