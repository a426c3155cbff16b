// An entity: its facts by relation, and the relations that it seems to lack.

import { newRequest, queryAddress } from "./address.js";
import { getEntity, post } from "./api.js";
import { fill, h } from "./dom.js";
import { count, number, percent } from "./format.js";
import { entityLink, idBeside, nameOf, relationName } from "./names.js";
import { load } from "./region.js";
import { isUsual } from "./steps.js";
import { entity, hop } from "./tree.js";
import { arrow, button, card } from "./widgets.js";

const FIRST_PAGE = 12;
const PAGE = 100;

export async function entityPage(id) {
  const details = await getEntity(id, { limit: FIRST_PAGE });
  const missing = (await post("console/steps", { query: entity(id) })).missing.filter(isUsual);
  const groups = details.facts.map((group) => factGroup(id, group));
  const filter = groups.length > 8 && groupFilter(groups, details.facts);
  return [
    h(
      "header.title",
      h(
        "div",
        h("h1", nameOf(details)),
        h(
          "p.actions",
          h("code.id", details.id),
          details.types.map((type) => h("span.tag", type)),
        ),
      ),
      h("a.button.primary", { href: queryAddress(newRequest(entity(id))) }, "Start a query here"),
    ),
    missing.length > 0 &&
      card(
        "Perhaps missing",
        null,
        missing.slice(0, 5).map((step) => gap(id, step)),
      ),
    card(count(details.fact_count, "known fact"), filter, groups),
  ];
}

function groupFilter(groups, facts) {
  function oninput({ target }) {
    const text = target.value.trim().toLowerCase();
    facts.forEach(({ relation, label }, i) => {
      const names = `${relation} ${relationName({ id: relation, label })}`;
      groups[i].hidden = !names.toLowerCase().includes(text);
    });
  }
  return h("input.field", {
    type: "search",
    "aria-label": "Filter relations",
    placeholder: "Filter relations",
    oninput,
  });
}

function row(id, relation, content, action) {
  const name = relationName(relation);
  const prediction = newRequest(hop(entity(id), relation.id, relation.inverse), { exclude_known: true });
  const title = h("h3", name, relation.inverse && h("span.hint", " backwards"));
  return h(
    "div.group",
    h("div.about", arrow(relation.inverse), h("div.text", title, idBeside(name, relation.id))),
    content,
    h("a.button.quiet", { href: queryAddress(prediction), "aria-label": `${action}: ${name}` }, action),
  );
}

function gap(id, step) {
  return row(
    id,
    step,
    h("p.hint", `${percent(step.share)} of similar entities have such a fact.`),
    "Predict",
  );
}

function factGroup(id, { relation, label, inverse, count: total, entities }) {
  const links = h("div.links", entities.map(entityLink));
  const more = h("div");
  const moreButton = () => {
    const left = total - links.children.length;
    return left > 0 && button(`${number(left)} more`, showMore, { kind: "quiet", symbol: "chevron" });
  };

  function showMore() {
    load(more, async (isLatest) => {
      const { facts } = await getEntity(id, { relation, limit: PAGE, offset: links.children.length });
      const added = facts.find((group) => group.inverse === inverse)?.entities.map(entityLink) ?? [];
      if (isLatest()) links.append(...added);
      added[0]?.focus();
      return moreButton();
    });
  }

  return row(id, { id: relation, label, inverse }, h("div", links, fill(more, moreButton())), "Predict more");
}
