// What can be done with the selected node: follow a relation from it, add a branch to it, change or remove it.

import { entityAddress } from "./address.js";
import { get, getEntity, post } from "./api.js";
import { combobox } from "./combobox.js";
import { h } from "./dom.js";
import { pickEntity } from "./entity-search.js";
import { count, number, percent } from "./format.js";
import { idBeside, nameOf, relationName } from "./names.js";
import { combine, entity, follow, hop, junctionAfter, lastHop, nodeAt, remove, replace } from "./tree.js";
import { arrow, button } from "./widgets.js";

const MOST_SHOWN = 200;
const BRANCHES = {
  and: ["And", "Keep only what a second branch also reaches."],
  or: ["Or", "Add what a second branch reaches."],
  not: ["But not", "Leave out what a second branch reaches."],
};

/** `apply(edit)` takes the result of one of the tree's edits, and `select(path)` moves to another node. */
export async function stepPanel(query, path, apply, select) {
  const node = nodeAt(query, path);
  const changes = h(
    "div.actions",
    changesTo(node, (changed) => apply(replace(query, path, changed))),
  );
  const removal = node.inputs ? "Remove last branch" : "Remove";
  changes.append(button(removal, () => apply(remove(query, path)), { kind: "quiet" }));
  if (node.op === "not") return [h("div.selection", h("p", "This leaves its input out."), changes)];

  // The answers explain a query that the service refuses. Here, it must still be possible to mend it.
  const steps = await post("console/steps", { query: node }).catch(() => null);
  if (!steps) return [h("div.selection", h("p", "No suggestions for this step."), changes)];

  const relations = combobox({
    label: "Relation",
    placeholder: "Follow a relation",
    nothing: "No relation has a name like that.",
    find: (text) => findRelations(steps, text),
    render: (step) => relationChoice(step, steps.estimated),
    choose: ({ id, inverse }) => apply(follow(query, path, id, inverse)),
  });
  const branches = Object.entries(BRANCHES).map(([how, [label, effect]]) => {
    const add = async (id) => apply(combine(query, path, how, await branchLike(node, id)));
    const hint = `${effect} Choose the entity that it starts from.`;
    return button(label, () => pickEntity(`${label}…`, hint, add), { symbol: "plus" });
  });
  const junction = junctionAfter(query, path);
  const onward = () => button("Go on from the junction", () => select(junction), { kind: "quiet" });
  return [
    h("div.selection", summary(node, steps), changes),
    junction && h("div.selection", h("p.hint", "This is one branch."), onward()),
    h("div.branches", branches),
    relations.element,
  ];
}

/** After "diseases with seizures", And "ataxia" means the diseases with that: the same hop, if it has one. */
async function branchLike(node, id) {
  const { relation, inverse = false } = lastHop(node) ?? {};
  const details = relation && (await getEntity(id, { relation, limit: 1 }).catch(() => null));
  const hasHop = details?.facts?.some((group) => group.inverse === inverse);
  return hasHop ? hop(entity(id), relation, inverse) : entity(id);
}

function changesTo(node, change) {
  const quiet = (label, act) => button(label, act, { kind: "quiet" });
  switch (node.op) {
    case "entity":
      return [
        h("a.button.quiet", { href: entityAddress(node.id) }, "Facts"),
        quiet("Change", () => pickEntity("Change the entity", "The hops stay.", (id) => change(entity(id)))),
      ];
    case "project":
      return quiet("Reverse", () => change(hop(node.input, node.relation, !node.inverse)));
  }
  return null;
}

function summary(node, { known_total: total, sample }) {
  if (node.op === "entity") return h("p", h("strong", nameOf(sample[0])));
  if (!total) return h("p", "No known fact leads here.");
  return h("p", h("strong", `${number(total)} known`), " ", listed(sample, total));
}

function listed(sample, total) {
  return sample.map(nameOf).join(", ") + (total > sample.length ? ", …" : "");
}

/** The suggestions that match, and then any other relation that does, in both directions. */
async function findRelations({ known, missing }, text) {
  const suggested = [...missing.filter(isUsual), ...known, ...missing.filter((step) => !isUsual(step))];
  if (!text && suggested.length) return suggested.slice(0, MOST_SHOWN);
  const { relations } = await get("relations", { q: text, limit: 15 });
  const words = text.toLowerCase().split(/\s+/);
  const hasWords = (step) => words.every((word) => `${step.label} ${step.id}`.toLowerCase().includes(word));
  const near = relations.flatMap((relation) =>
    [false, true].map((inverse) => {
      const same = (step) => step.id === relation.id && step.inverse === inverse;
      return suggested.find(same) ?? { id: relation.id, label: relation.label, inverse };
    }),
  );
  return [...new Set([...suggested.filter(hasWords), ...near])].slice(0, MOST_SHOWN);
}

/** A gap in what nearly all such entities have is the first thing to ask about. */
export function isUsual(step) {
  return step.share >= 0.8;
}

function relationChoice(step, estimated) {
  const name = relationName(step);
  const detail = step.sample
    ? listed(step.sample, step.sample.length < 3 ? 0 : step.facts)
    : step.share
      ? `${percent(step.share)} of similar entities have it`
      : "No known fact";
  const title = h("span.line", h("span.name", name), step.inverse && h("span.hint", " backwards"));
  return [
    arrow(step.inverse),
    h("span.text", title, h("span.hint", detail), idBeside(name, step.id)),
    step.sample
      ? h("span.tag", estimated && "about ", count(step.facts, "fact"))
      : h("span.badge.predicted", "predict"),
  ];
}
