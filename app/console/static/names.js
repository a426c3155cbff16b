// What to call an entity or a relation.

import { entityAddress } from "./address.js";
import { post } from "./api.js";
import { h } from "./dom.js";
import { allNodes } from "./tree.js";

const IRI = /^[a-z][a-z+.-]*:\/\/.*[/#]([^/#]+)$/i;
const PATH = /^\/\w+\/(\w+)(?:\.?\/\w+)*\/(\w+)$/; // Freebase's /domain/type/.../property

/** The label, or where there is none, the telling part of the id. */
export function nameOf({ id, label }) {
  return label === id ? (IRI.exec(id)?.[1] ?? id) : label;
}

export function relationName({ id, label }) {
  if (label !== id) return label;
  const words = PATH.exec(id)?.slice(1) ?? [nameOf({ id, label })];
  return words.join(" › ").replaceAll("_", " ");
}

/** The id, unless the name already says it all. */
export function idBeside(name, id) {
  const plain = (text) => text.toLowerCase().replaceAll("_", " ");
  return plain(name) !== plain(id) && h("span.id", { title: id }, id);
}

export function entityLink(entity) {
  return h("a.name", { href: entityAddress(entity.id), title: entity.id }, nameOf(entity));
}

/** Looks up the labels in some queries, and returns a function that names any of their entities and hops. */
export async function namesIn(queries) {
  const nodes = queries.flatMap(allNodes);
  const distinct = (op, field) => [
    ...new Set(nodes.filter((node) => node.op === op).map((node) => node[field])),
  ];
  const ids = [distinct("entity", "id"), distinct("project", "relation")];
  const labels = await post("console/labels", ids);
  const [entities, relations] = ids.map((list, kind) => new Map(list.map((id, i) => [id, labels[kind][i]])));
  return (node) =>
    node.op === "entity"
      ? nameOf({ id: node.id, label: entities.get(node.id) })
      : relationName({ id: node.relation, label: relations.get(node.relation) });
}
