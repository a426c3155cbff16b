// A line chart of one figure over the steps of training.

import { h, svg } from "./dom.js";
import { number } from "./format.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [400, 200, 38, 380, 10, 164];

/** `points` are `[step, value]`, in order. */
export function chart(title, points, lastStep) {
  if (!points.length) return h("figure.chart", h("figcaption", title), h("p.empty", "Not measured."));
  const steps = ticks(lastStep).filter((step) => step <= lastStep);
  const values = ticks(1.05 * Math.max(...points.map(([, value]) => value)));
  const x = (step) => LEFT + ((RIGHT - LEFT) * step) / lastStep;
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / values.at(-1);
  const told = ([step, value]) => `${value.toPrecision(3)} at step ${number(step)}`;
  const label = `${title}: from ${told(points[0])} to ${told(points.at(-1))}`;
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    values.map((value) => [
      svg("path.grid", { d: `M${LEFT} ${y(value)}H${RIGHT}` }),
      svg("text", { x: LEFT - 8, y: y(value) + 3, "text-anchor": "end" }, number(value)),
    ]),
    steps.map((step) => svg("text", { x: x(step), y: BOTTOM + 16, "text-anchor": "middle" }, number(step))),
    svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, "steps"),
    svg("polyline", { points: points.map(([step, value]) => `${x(step)},${y(value)}`).join(" ") }),
    points.map((point) =>
      svg("circle", { cx: x(point[0]), cy: y(point[1]), r: 2.5 }, svg("title", told(point))),
    ),
  );
  return h("figure.chart", h("figcaption", title, h("span.hint", told(points.at(-1)))), picture);
}

/** Round numbers, from zero up to `highest` or just past it. */
function ticks(highest) {
  const top = highest > 0 ? highest : 1;
  const unit = 10 ** Math.floor(Math.log10(top / 5));
  const gap = [1, 2, 5, 10].map((size) => size * unit).find((size) => size >= top / 5);
  return Array.from({ length: Math.ceil(top / gap) + 1 }, (_, i) => i * gap);
}
