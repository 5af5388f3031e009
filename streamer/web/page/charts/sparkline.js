// A small line of recent values, with the newest at the right.

import { h } from "../dom.js";

/** There is room for `length` values. */
export function sparkline(values, length) {
  const top = Math.max(...values, 1e-9);
  const first = length - values.length;
  const points = values.map((value, i) => `${first + i},${(23 - (21 * value) / top).toFixed(1)}`);
  return h(
    "svg.sparkline.series.c0",
    { viewBox: `0 0 ${length - 1} 24`, preserveAspectRatio: "none", "aria-hidden": "true" },
    h("path.grid", { d: `M0,23H${length}` }),
    values.length > 1 &&
      values.some(Boolean) && [
        h("path.band", { d: `M${first},23 ${points.join(" ")} V23Z` }),
        h("path.line", { d: `M${points.join(" ")}` }),
      ],
  );
}
