// The controls for a request's options. They stay in place as the request changes, so that focus does too.

import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { allNodes } from "./tree.js";
import { button, segments } from "./widgets.js";

const METHODS = { beam: "Beam", box: "Box", exact: "Exact" };
const HINTS = {
  beam: "Goes hop by hop over known and predicted facts. Known answers come first.",
  box: "Ranks every entity by its distance to the query's boxes, so a guess can outrank a known answer.",
  exact: "Follows known facts only. Nothing is predicted.",
};
const SIZES = [10, 25, 100, 1000];
const OWN = ["query", "method", "top_k", "exclude_known", "explain"];

export const hasNegation = (query) => allNodes(query).some((node) => node.op === "not");
export const methodOf = (request) => request.method ?? (hasNegation(request.query) ? "beam" : "box");

/** `change(options)` gets only those that changed; an undefined one is to be removed. */
export function optionControls(change) {
  const method = segments("Method", METHODS, (value) =>
    change({ method: value, radius: undefined, ...(value === "exact" && { exclude_known: undefined }) }),
  );
  const onlyNew = h("input", {
    type: "checkbox",
    onchange: () => change({ exclude_known: onlyNew.checked || undefined }),
  });
  const size = h("select.button", { "aria-label": "How many answers", onchange: resize });
  const hint = h("p.hint");
  const others = h("div.actions");

  function resize() {
    if (size.value === "auto") change({ top_k: undefined, radius: "auto" });
    else change({ top_k: Number(size.value), radius: undefined });
  }

  function show(request) {
    const chosen = methodOf(request);
    method.value = chosen;
    fill(hint, Object.hasOwn(HINTS, chosen) && HINTS[chosen]);
    onlyNew.checked = request.exclude_known === true;
    onlyNew.disabled = chosen === "exact" && !onlyNew.checked;

    const topK = Number(request.top_k ?? (request.radius === undefined ? 10 : 1000));
    const sizes = [...new Set([...SIZES, topK])].sort((a, b) => a - b);
    const likely = chosen === "box" && h("option", { value: "auto" }, "Likely set");
    fill(
      size,
      sizes.map((value) => h("option", { value }, `Top ${number(value)}`)),
      likely,
    );
    size.value = likely && request.radius === "auto" ? "auto" : topK;

    // An option with no control of its own, from a link or the JSON editor, must not act unseen.
    const rest = Object.entries(request).filter(
      ([name, value]) => !OWN.includes(name) && value !== size.value,
    );
    fill(
      others,
      rest.map(([name, value]) => removable(name, value, () => change({ [name]: undefined }))),
    );
  }

  const controls = h("div.actions", method.element, size, h("label.check", onlyNew, "Only predicted"));
  return { element: h("div.options", controls, hint, others), show };
}

function removable(name, value, remove) {
  return button(`${name}: ${JSON.stringify(value)}`, remove, {
    kind: "filter",
    symbol: "close",
    title: "Remove",
  });
}
