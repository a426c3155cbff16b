// A query, drawn as a graph that flows from its entities to its answers. CSS places the nodes; we join them.

import { h, svg } from "./dom.js";
import { number } from "./format.js";
import { inputsOf } from "./tree.js";
import { arrow } from "./widgets.js";

const MOST_INPUTS = 8;
const WORDS = { intersect: "and", union: "or", not: "not" };

export function diagram(query, name, onselect) {
  const nodes = new Map(); // by path
  const edges = [];

  function branch(node, path, target) {
    const element = h(
      `button.node.${node.op}`,
      { type: "button", onclick: () => onselect(path) },
      face(node, name),
    );
    element.title = node.id ?? node.relation ?? "";
    nodes.set(String(path), element);
    edges.push([element, target]);
    // The last input always shows, as it is the one just added.
    const inputs = [...inputsOf(node).entries()];
    const hidden =
      inputs.length > MOST_INPUTS ? inputs.splice(MOST_INPUTS - 2, inputs.length - MOST_INPUTS + 1) : [];
    const drawn = inputs.map(([place, input]) => branch(input, [...path, place], element));
    if (hidden.length) drawn.splice(-1, 0, h("span.hint", `and ${number(hidden.length)} more`));
    return h("div.branch", drawn.length > 0 && h("div.inputs", drawn), element);
  }

  const goal = h("span.goal", { title: "The answers", "aria-hidden": "true" }, "?");
  const lines = svg("svg.edges", { "aria-hidden": "true" });
  const element = h("div.diagram.branch", { onkeydown }, lines, branch(query, [], goal), goal);

  new ResizeObserver(() => {
    lines.replaceChildren(...edges.map(([from, to]) => svg("path", { d: curve(from, to, element) })));
  }).observe(element);

  function onkeydown(event) {
    const move = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    const all = [...element.querySelectorAll("button")];
    const next = all[all.indexOf(event.target) + move];
    next?.focus();
    next?.click();
  }

  return {
    element,
    nodeAt: (path) => nodes.get(String(path)),
    select(path) {
      for (const [key, node] of nodes) node.setAttribute("aria-pressed", String(key === String(path)));
    },
  };
}

function face(node, name) {
  if (node.op in WORDS) return WORDS[node.op];
  const caption =
    node.op === "entity" ? "entity" : [arrow(node.inverse), node.inverse ? "backwards" : "follow"];
  return [h("span.caption", caption), " ", h("span.name", name(node))];
}

/** An S-curve from one node to the next, with an arrowhead. */
function curve(from, to, frame) {
  const downward = getComputedStyle(frame).flexDirection === "column";
  const origin = frame.getBoundingClientRect();

  function point(node, side) {
    const { x, y, width, height } = node.getBoundingClientRect();
    return [x - origin.x + width * (downward ? 0.5 : side), y - origin.y + height * (downward ? side : 0.5)];
  }

  const [[x1, y1], [x2, y2]] = [point(from, 1), point(to, 0)];
  if (downward) return `M${x1} ${y1}C${x1} ${y2 - 10} ${x2} ${y1 + 2} ${x2} ${y2 - 9}v4m-4-4l4 4l4-4`;
  return `M${x1} ${y1}C${x2 - 20} ${y1} ${x1 + 10} ${y2} ${x2 - 11} ${y2}h6m-4-4l4 4l-4 4`;
}
