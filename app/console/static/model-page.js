// The model that is serving: its size, its accuracy on held-out facts, and how its training went.

import { get } from "./api.js";
import { chart } from "./chart.js";
import { fill, h } from "./dom.js";
import { count, number } from "./format.js";
import { idBeside, relationName } from "./names.js";
import { bar, card, segments, table } from "./widgets.js";

const METRICS = { mrr: "MRR", hits1: "Hits@1", hits3: "Hits@3", hits10: "Hits@10" };
const SHAPES = {
  "1p": "one hop",
  "2p": "two hops",
  "3p": "three hops",
  "2i": "two hops intersected",
  "3i": "three hops intersected",
  ip: "a hop after an intersection",
  pi: "a chain and a hop intersected",
  "2u": "a union of two hops",
  up: "a hop after a union",
  "2in": "a hop, but not another",
  "3in": "two hops intersected, but not a third",
  inp: "a hop after a negation",
  pin: "a chain, but not a hop",
  pni: "a hop, but not a chain",
};
const MOST_RELATIONS = 300;
const UNMEASURED =
  "Accuracy is unmeasured: too few facts could be held out. Treat every prediction as a guess.";

export async function modelPage() {
  const [model, curve, { relations }] = await Promise.all(
    ["model", "console/curve", "relations"].map((r) => get(r)),
  );
  const { id, training, device, index, validation } = model;
  const sizes = {
    Entities: model.entities,
    Relations: model.relations,
    Facts: model.facts,
    Dimensions: model.dim,
  };
  const tags = [`preset ${training.preset}`, count(training.steps, "step"), `${index} index`, device];
  return [
    h(
      "header.title",
      h(
        "div",
        h("h1", "Model"),
        h(
          "p.actions",
          h("code.id", id),
          tags.map((t) => h("span.tag", t)),
        ),
      ),
    ),
    h(
      "dl.tiles",
      Object.entries(sizes).map(([name, size]) => h("div.card", h("dt", name), h("dd", number(size)))),
    ),
    validation ? accuracy(validation) : card("Accuracy", null, h("p.empty", UNMEASURED)),
    card("Training", null, curves(curve)),
    relationTable(relations),
  ];
}

function accuracy(box) {
  const { beam, baseline } = box;
  const columns = Object.entries({ Beam: beam, Box: box, Baseline: baseline }).filter(([, scores]) => scores);
  const shapes = Object.keys({ ...box.shapes, ...beam?.shapes });
  const gloss = (title, words) => [title, h("span.hint.gloss", words)];
  const body = h("div.scroller", { tabindex: 0 });
  const metric = segments("Metric", METRICS, show);

  function show(name) {
    const row = (title, pick) => [
      title,
      ...columns.map(([, scores]) => score(pick(scores)?.[name], scores === baseline ? "plain" : "accent")),
    ];
    const mean = row(gloss(h("strong", "Mean"), "of the shapes without negation"), (scores) => scores.mean);
    const rows = shapes.map((shape) => row(gloss(h("code", shape), SHAPES[shape]), (s) => s.shapes[shape]));
    metric.value = name;
    fill(body, table(["Query shape", ...columns.map(([title]) => title)], [mean, ...rows]));
  }

  show("mrr");
  const queries = (scores) => count(scores.mean.queries, "query", "queries");
  const notes = [
    "In percent, on answers that held-out facts give and the known facts do not.",
    "MRR is the mean of 1 / rank, and Hits@k the share ranked in the first k.",
    `The means of Box and of the baseline, which ranks by popularity, are over ${queries(box)}.`,
    beam && `Beam's is over a sample of ${queries(beam)}, so its figures are rougher.`,
    box.measured_on && `They were measured on model ${box.measured_on}, before a small update.`,
  ];
  return card("Accuracy", metric.element, body, h("p.hint.notes", notes.filter(Boolean).join(" ")));
}

function score(share, kind) {
  if (share === undefined) return h("span.score", h("span.figure", "–"));
  return h("span.score", h("span.figure", (100 * share).toFixed(1)), bar(share, kind));
}

function curves(curve) {
  if (!curve.length) return h("p.empty", "The model's folder holds no curves for this model.");

  function plot(title, name, scale) {
    const measured = curve.filter((point) => typeof point[name] === "number");
    return chart(
      title,
      measured.map((point) => [point.step, scale * point[name]]),
      curve.at(-1).step || 1,
    );
  }

  return h("div.charts", plot("Loss", "loss", 1), plot("Held-out MRR, in percent", "mrr", 100));
}

function relationTable(relations) {
  const largest = relations.toSorted((a, b) => b.facts - a.facts);
  const body = h("div.scroller.tall", { tabindex: 0 });
  const filter = h("input.field", {
    type: "search",
    "aria-label": "Filter relations",
    placeholder: "Filter relations",
    oninput: show,
  });

  function show() {
    const text = filter.value.trim().toLowerCase();
    const found = largest.filter((r) => `${r.id} ${relationName(r)}`.toLowerCase().includes(text));
    const rows = found
      .slice(0, MOST_RELATIONS)
      .map((relation) => [
        h("span.text", h("span.name", relationName(relation)), idBeside(relationName(relation), relation.id)),
        number(relation.facts),
        number(relation.accuracy?.queries ?? 0),
        score(relation.accuracy?.mrr, "accent"),
        score(relation.baseline?.mrr, "plain"),
      ]);
    const rest = found.length - rows.length;
    fill(
      body,
      table(["Relation", "Facts", "Queries", "Box MRR", "Baseline"], rows),
      rest > 0 && h("p.hint.notes", `${number(rest)} more. Filter to find them.`),
    );
  }

  show();
  return card("Relations", filter, body);
}
