// What the page shows is all in the URL's fragment, such as #model=late&key=UA&window=7d.

export const route = () => new URLSearchParams(location.hash.slice(1));

/** A list repeats its name, and null leaves it out. */
export function encoded(fields) {
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, each]),
  );
  return new URLSearchParams(pairs).toString();
}

export const link = (fields) => `#${encoded(fields)}`;

export function linkWith(changes) {
  const now = route();
  return link({
    ...Object.fromEntries([...now.keys()].map((name) => [name, now.getAll(name)])),
    ...changes,
  });
}

/** Change the view's options, without another entry in the browser's history. */
export function change(changes) {
  history.replaceState(null, "", linkWith(changes));
  dispatchEvent(new Event("hashchange"));
}

/** A link to another view of the same model, which keeps the options that all of them share. */
export function within(fields) {
  const now = route();
  const shared = ["model", "window", "half_life", "at", "min_change"].map((name) => [
    name,
    now.get(name),
  ]);
  return link({ ...Object.fromEntries(shared), ...fields });
}
