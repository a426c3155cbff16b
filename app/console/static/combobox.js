// A text field over a list of choices. The arrow keys move through the list, and Enter picks.

import { h, newId } from "./dom.js";
import { load } from "./region.js";
import { icon } from "./widgets.js";

const TYPING_PAUSE = 120; // milliseconds

/** `find(text)` resolves to the items, `render(item)` draws one, and `choose(item)` takes the one picked. */
export function combobox({ label, placeholder, find, render, choose, nothing }) {
  const list = h("div.choices", { role: "listbox", id: newId(), "aria-label": label, tabindex: -1 });
  const input = h("input", {
    role: "combobox",
    "aria-label": label,
    "aria-controls": list.id,
    "aria-autocomplete": "list",
    "aria-expanded": "false",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    maxlength: 200,
    placeholder,
    oninput,
    onkeydown,
  });
  let active = 0;
  let timer = null;
  let searching;
  const options = () => [...list.querySelectorAll("[role=option]")];

  function search() {
    clearTimeout(timer);
    timer = null;
    const text = input.value.trim();
    searching = load(list, async () => {
      const items = await find(text);
      return items.length ? items.map(option) : text !== "" && h("p.hint", { role: "status" }, nothing);
    }).then((isLatest) => isLatest && activate(0));
    return searching;
  }

  function option(item) {
    return h("div.choice", { role: "option", id: newId(), onclick: () => choose(item) }, render(item));
  }

  function activate(position) {
    const all = options();
    active = all.length && (position + all.length) % all.length;
    all.forEach((choice, i) => choice.setAttribute("aria-selected", String(i === active)));
    input.setAttribute("aria-expanded", String(all.length > 0));
    input.setAttribute("aria-activedescendant", all[active]?.id ?? "");
    if (!active) list.scrollTop = 0;
  }

  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE);
  }

  async function onkeydown(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (move) {
      event.preventDefault();
      activate(active + move);
      options()[active]?.scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      await (timer ? search() : searching); // a quick typist means the match for all that they typed
      options()[active]?.click();
    }
  }

  search();
  return { element: h("div.combobox", h("label.field", icon("search"), input), list), input };
}
