// A row of chips that chooses one group of phrases.

import { fill, make, words } from "./dom.js";

// A profile from an earlier release may spell one group in several cases.
const keyOf = (name) => name?.toLowerCase() ?? null;

export function groupNames(phrases) {
  const named = phrases.filter(({ group }) => group).reverse();
  return [...new Map(named.map(({ group }) => [keyOf(group), group])).values()].sort();
}

export class GroupChips {
  /** The name of the group on show; null for all. */
  open = null;
  #list;
  #onChange;

  constructor(list, onChange) {
    this.#list = list;
    this.#onChange = onChange;
  }

  /** Draw the chips for `phrases`, and return those of the open group. */
  show(phrases) {
    const within = (name) => phrases.filter(({ group }) => !name || keyOf(group) === keyOf(name));
    const names = groupNames(phrases).filter((name) => within(name).length < phrases.length);
    if (!names.includes(this.open)) this.open = null;
    const chips = [null, ...names].map((name) => ({
      name,
      count: within(name).length,
      current: name === this.open,
    }));
    fill(this.#list, chips, (chip) => this.#chip(chip));
    this.#list.hidden = !names.length;
    return within(this.open);
  }

  #chip({ name, count, current }) {
    const onclick = () => {
      this.open = name;
      this.#onChange();
    };
    const parts = [words(name ?? "All"), " ", make("span.count", {}, `${count}`)];
    const attributes = { "aria-pressed": current, onclick };
    return make("li", {}, make("button.button.on-page", attributes, ...parts));
  }
}
