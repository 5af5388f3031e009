// The dashboard: the bar, the state of the connection, and the view that the URL names.

import { h, patch } from "./dom.js";
import { moment } from "./format.js";
import { forget, hasToken, hurry, keepDrawing, pulse, setToken } from "./live.js";
import { logo, text } from "./parts.js";
import { route, within } from "./route.js";
import { amountsView } from "./views/amounts.js";
import { compareView } from "./views/compare.js";
import { deadLettersView } from "./views/dead-letters.js";
import { experimentView } from "./views/experiment.js";
import { keyView } from "./views/key.js";
import { modelView } from "./views/model.js";
import { overview } from "./views/overview.js";
import { withModel } from "./views/questions.js";
import { tokenView } from "./views/token.js";

const OF_KIND = { amount: amountsView, experiment: experimentView };

/** The view, and the trail of names that leads to it. */
function place() {
  const at = route();
  const model = at.get("model");
  if (at.get("view") === "dead-letters") return [deadLettersView, ["Dead letters"]];
  if (!model) return [overview, []];
  const of = (view) => () =>
    withModel((found) => (OF_KIND[found.kind] ?? view)(found));
  if (at.get("view") === "compare") return [of(compareView), [model, "Compare"]];
  if (at.has("key")) return [of(keyView), [model, at.get("key")]];
  return [of(modelView), [model]];
}

function bar(trail, { data, error }) {
  const [state, label] = error?.needsToken
    ? ["idle", "Locked"]
    : error?.passes
      ? ["lost", error.isLost ? "Offline" : "Unavailable"]
      : data || error
        ? ["live", "Live"]
        : ["idle", "Connecting"];
  const crumb = (name, i) =>
    i < trail.length - 1
      ? h("a", { href: within({ pick: route().getAll("pick") }) }, name)
      : h("span", { "aria-current": "page" }, text(name));
  return h(
    "header.bar",
    h(
      "div",
      h(
        "nav",
        { "aria-label": "Breadcrumb" },
        h("a.brand", { href: "#" }, logo(), "streamer"),
        trail.map(crumb),
      ),
      h("span.state", { class: state, role: "status" }, label),
      hasToken() && h("button.quiet", { onclick: () => setToken(null) }, "Lock"),
      h("button.quiet.theme", {
        onclick: switchTheme,
        "aria-label": "Switch between light and dark",
      }),
    ),
  );
}

function switchTheme() {
  const root = document.documentElement;
  const isDark =
    (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) ===
    "dark";
  root.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

function outage({ error, time }) {
  const since = time ? ` These numbers are from ${moment(time)} UTC.` : "";
  const cause = error.isLost ? "Lost the server." : `The server says: ${error.message}.`;
  return h("p.problem.outage", { role: "alert" }, `${cause}${since} Trying again…`);
}

let shown;

function draw() {
  const [view, trail] = place();
  const id = JSON.stringify([route().get("view"), ...trail]);
  const hasMoved = shown !== undefined && id !== shown;
  if (hasMoved) forget();
  shown = id;
  const content = view();
  const { error } = pulse();
  document.title = [...trail.toReversed(), "streamer"].join(" · ");
  patch(
    document.getElementById("page"),
    bar(trail, pulse()),
    error?.passes && outage(pulse()),
    h(
      "main",
      { key: id, tabindex: -1, class: error?.passes && "stale" },
      error?.needsToken ? tokenView() : content,
    ),
  );
  if (document.activeElement === document.body) document.querySelector(".token input")?.focus();
  if (hasMoved) {
    document.querySelector("main").focus();
    scrollTo(0, 0);
  }
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
const redraw = keepDrawing(draw);
addEventListener("hashchange", () => {
  redraw();
  hurry();
});
