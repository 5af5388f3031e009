// Keeps answers fresh. A view calls `ask` for what it needs each time it is drawn; whatever it
// stops asking for is dropped.

import { encoded } from "./route.js";

const PERIOD = 400;
const PATIENCE = 60_000;
const PULSE_PATIENCE = 8_000;
const RETRY = 1_000;

const slots = new Map();
let redraw;

/**
 * The newest `{ data, error, time }` under this name. While a changed question is on its way the
 * old answer stays, so nothing flickers. With a `version` it is asked again only when that changes.
 * The `pulse` is the question that tells whether the server is there.
 */
export function ask(name, path, fields = {}, { version, pulse = false } = {}) {
  if (!slots.has(name)) slots.set(name, { due: 0 });
  const query = encoded(fields);
  const url = `v1/${path}${query && "?"}${query}`;
  return Object.assign(slots.get(name), { url, version, pulse, isWanted: true });
}

/** Run `draw` now and after every answer. Gives a function that runs it on demand. */
export function keepDrawing(draw) {
  redraw = () => {
    for (const slot of slots.values()) slot.isWanted = false;
    draw();
    for (const [name, slot] of slots) if (!slot.isWanted) slots.delete(name);
    refresh();
  };
  setInterval(refresh, 50);
  redraw();
  return redraw;
}

export const forget = () => slots.clear();

/** A question that the user changed does not wait its turn. */
export function hurry() {
  for (const slot of slots.values())
    if (slot.asked?.url !== slot.url || slot.isBusy) slot.isUrgent = true;
}

export const pulse = () => [...slots.values()].find((slot) => slot.pulse) ?? {};

export const hasToken = () => sessionStorage.getItem("token") !== null;

export function setToken(token) {
  if (token === null) sessionStorage.removeItem("token");
  else sessionStorage.setItem("token", token);
  forget();
  redraw();
}

function refresh() {
  if (document.hidden) return;
  for (const slot of slots.values()) {
    const { url, version, asked, error } = slot;
    const isStale = version === undefined || asked?.url !== url || asked.version !== version;
    const isDue = slot.isUrgent || performance.now() >= slot.due;
    if (!slot.isBusy && isDue && (isStale || error?.passes) && !error?.needsToken) load(slot);
    else if (!slot.isBusy) slot.isUrgent = false;
  }
}

async function load(slot) {
  const { url, version } = slot;
  const started = performance.now();
  Object.assign(slot, { isBusy: true, isUrgent: false, asked: { url, version } });
  const { data, error } = await get(url, slot.pulse ? PULSE_PATIENCE : PATIENCE);
  const now = performance.now();
  // A slow question rests for as long as it took, so one page never keeps the server busy.
  const due = error
    ? now + RETRY
    : Math.max(started + (version === undefined ? PERIOD : 0), 2 * now - started);
  Object.assign(slot, { isBusy: false, due, error });
  if (!error?.passes) Object.assign(slot, { data, time: Date.now() });
  redraw();
}

/** An error that `passes` is no fault of the question, so the last answer is still worth showing. */
async function get(url, patience) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {};
  try {
    const response = await fetch(url, {
      headers,
      cache: "no-store",
      signal: AbortSignal.timeout(patience),
    });
    const body = await response.json();
    if (response.ok) return { data: body };
    const { status } = response;
    const needsToken = status === 401 || status === 403;
    return {
      error: { message: body.error.message, passes: status >= 500 || status === 429, needsToken },
    };
  } catch {
    return { error: { message: "The server does not answer.", passes: true, isLost: true } };
  }
}
