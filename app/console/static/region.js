// A part of a page that is filled from the service. The latest load wins, and an error shows in its place.

import { refresh } from "./address.js";
import { fill, h } from "./dom.js";
import { openKeyDialog } from "./key.js";
import { button } from "./widgets.js";

const PASSING = ["unreachable", "foreign_reply", "overloaded", "draining", "time_limit"];
const loads = new WeakMap();

/** Fills the element with what `produce` gives. Resolves to false if a later load has taken over. */
export async function load(element, produce, explain = problem) {
  const ticket = Symbol();
  loads.set(element, ticket);
  element.setAttribute("aria-busy", "true");
  const isLatest = () => loads.get(element) === ticket;
  const content = await produce(isLatest).catch((error) => isLatest() && explain(error));
  if (!isLatest()) return false;
  fill(element, content).removeAttribute("aria-busy");
  return true;
}

export function problem(error) {
  if (error.code === "unauthorized") {
    const mend = button("Enter a key", openKeyDialog, { kind: "primary", symbol: "key" });
    return h("div.notice", { role: "alert" }, h("p", "This service needs a valid API key."), mend);
  }
  return h(
    "div.notice.error",
    { role: "alert" },
    h("p", error.message, error.path?.includes(".") && h("code.id", error.path)),
    PASSING.includes(error.code) && button("Try again", refresh),
  );
}
