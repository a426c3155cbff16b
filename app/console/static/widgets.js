// The small parts that every page uses.

import { h, newId, svg } from "./dom.js";

const ICONS = {
  search: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10Zm3.6-1.4L14 14",
  key: "M5 14a3 3 0 1 0 0-6 3 3 0 0 0 0 6Zm2.2-5.2L14 2m-2.5 2.5 2 2",
  forward: "M3 8h10M9 4l4 4-4 4",
  backward: "M13 8H3m4-4L3 8l4 4",
  chevron: "m4 6 4 4 4-4",
  close: "m4 4 8 8m0-8-8 8",
  run: "M5 3v10l8-5Z",
  code: "M5 4 1.5 8 5 12m6-8 3.5 4L11 12",
  share: "M8 10V2M5 5l3-3 3 3M3 9v5h10V9",
  download: "M8 2v8M5 7l3 3 3-3M3 14h10",
  plus: "M8 3v10M3 8h10",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

export function arrow(inverse) {
  return icon(inverse ? "backward" : "forward");
}

export function button(label, onclick, { kind, symbol, ...attributes } = {}) {
  const selector = kind ? `button.button.${kind}` : "button.button";
  return h(selector, { type: "button", onclick, ...attributes }, symbol && icon(symbol), h("span", label));
}

/** Radio buttons in a row. `choices` maps each value to its label. Setting `value` checks one. */
export function segments(label, choices, onchange) {
  const name = newId();
  const radios = Object.keys(choices).map((value) =>
    h("input", { type: "radio", name, value, onchange: () => onchange(value) }),
  );
  const labels = radios.map((radio) => h("label", radio, h("span", choices[radio.value])));
  return {
    element: h("div.segments", { role: "radiogroup", "aria-label": label }, labels),
    set value(value) {
      for (const radio of radios) radio.checked = radio.value === value;
    },
  };
}

export function badge(known) {
  return known ? h("span.badge.known", "known") : h("span.badge.predicted", "predicted");
}

/** A bar filled to `share`, from 0 to 1. It only repeats the figure beside it. */
export function bar(share, kind) {
  const element = h(`span.bar.${kind}`, { "aria-hidden": "true" });
  element.style.setProperty("--share", share);
  return element;
}

export function table(headings, rows) {
  const head = h(
    "tr",
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  return h(
    "table",
    h("thead", head),
    h(
      "tbody",
      rows.map((cells) =>
        h(
          "tr",
          cells.map((c) => h("td", c)),
        ),
      ),
    ),
  );
}

export function card(title, tools, ...content) {
  return h("section.card", { "aria-label": title }, h("header", h("h2", title), tools), content);
}

/** A modal dialog, which removes itself when it closes. */
export function openDialog(title, ...content) {
  const close = button("Close", () => dialog.close(), { kind: "bare", symbol: "close" });
  const dialog = h(
    "dialog",
    { "aria-label": title, closedby: "any", onclose: () => dialog.remove() },
    h("header", h("h2", title), close),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
