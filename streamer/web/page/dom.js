// Describe a page with `h`, and `patch` changes only what differs, so focus and selection stay.
// A string only ever becomes a text node: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = new Set(["value", "checked", "spec"]);
const drawn = new WeakMap();

/** `h("a.button", { href }, "text")`. Rows that can move need a `key`. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const props = children[0]?.constructor === Object ? children.shift() : {};
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return new Description(tag, { ...props, class: names || null }, children);
}

class Description {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

export function patch(parent, ...children) {
  const old = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.id ?? node, node]));
  const nodes = identified(children).map(([id, child]) => {
    const node = old.get(id) ?? create(parent, child);
    old.delete(id);
    update(node, child, drawn.get(node)?.props ?? {});
    drawn.set(node, { id, props: child.props });
    return node;
  });
  for (const node of old.values()) node.remove();
  arrange(parent, nodes);
}

/** An absent child keeps its place in the count, so that its siblings keep their identity. */
function identified(children, path = "") {
  return children.flatMap((child, place) => {
    if (Array.isArray(child)) return identified(child, `${path}${place}.`);
    if (child == null || child === false) return [];
    const name = child.props?.key === undefined ? place : `=${child.props.key}`;
    return [[`${child.tag} ${path}${name}`, child]];
  });
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  const isDrawing = tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, child, before) {
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  if (!("spec" in child.props)) patch(node, ...child.children);
  for (const name of Object.keys({ ...before, ...child.props })) {
    const value = child.props[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on") || PROPERTIES.has(name)) node[name] = value;
    else if (value == null || value === false) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}

/** Moving a node would drop its selected text or its focus, so its siblings move around it. */
function arrange(parent, nodes) {
  if (nodes.every((node, place) => node === parent.childNodes[place])) return;
  const [focused, selection] = [document.activeElement, getSelection()];
  const holder = (inner) => nodes.find((node) => node.parentNode && node.contains(inner));
  const fixed = (!selection.isCollapsed && holder(selection.anchorNode)) || holder(focused);
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node === fixed) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
}
