// Builds elements. Text only ever goes in as text nodes, so a phrase can never become markup.

export const byId = (id) => document.getElementById(id);

/** `make("button.primary", {onclick}, "Add")`. Children that are false or null are left out. */
export function make(kind, attributes = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

export function icon(name) {
  const space = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(space, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(space, "use"));
  svg.firstChild.setAttribute("href", `/static/icons.svg#${name}`);
  return svg;
}

/** Words of the user's, which may run right to left. */
export const words = (text) => make("bdi", {}, text);

const drawnFrom = new WeakMap();

/**
 * Give `parent` one child for each of `items`, which are plain data. The child of an unchanged item
 * is left alone, so that it keeps the focus and any tap that is under way.
 */
export function fill(parent, items, build) {
  const old = new Map([...parent.children].map((child) => [drawnFrom.get(child), child]));
  const children = items.map((item) => {
    const key = JSON.stringify(item);
    const child = old.get(key) ?? build(item);
    old.delete(key);
    drawnFrom.set(child, key);
    return child;
  });
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, at) => {
    if (parent.children[at] !== child) parent.insertBefore(child, parent.children[at] ?? null);
  });
}

/** Call `handle` with a form's fields by name. It is not called again until it has finished. */
export function onSubmit(form, handle) {
  let busy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await handle(Object.fromEntries(new FormData(form)));
    } finally {
      busy = false;
    }
  });
}

/** Show `text` in an element, or hide the element if there is none. */
export function setText(element, text) {
  if (element.textContent !== (text || "")) element.textContent = text || "";
  element.hidden = !text;
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const quoted = (text) => `“${text}”`;
export const listed = (texts) => new Intl.ListFormat("en").format(texts);

const plain = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .replaceAll("’", "'")
    .toLowerCase();

/** Whether any of `texts` holds `query`, whatever their case and accents. */
export function matches(query, ...texts) {
  const within = plain(texts.filter(Boolean).join(" "));
  return plain(query)
    .split(/\s+/)
    .every((word) => within.includes(word));
}

/** Whether two texts differ at most in case, accents, spaces and punctuation. */
export function sameWords(one, other) {
  const letters = (text) => plain(text).replace(/[\s\p{P}]/gu, "");
  return letters(one) === letters(other);
}
