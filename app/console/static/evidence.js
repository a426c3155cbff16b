// The facts behind one answer. They are fetched on demand, so that a long list of answers stays light.

import { post } from "./api.js";
import { h } from "./dom.js";
import { percent } from "./format.js";
import { entityLink, relationName } from "./names.js";
import { methodOf } from "./options.js";
import { badge } from "./widgets.js";

export async function evidenceFor(request, answer) {
  const asked = methodOf(request);
  const method = asked === "exact" || answer.known ? "exact" : "beam";
  const { answers } = await post("query", {
    query: request.query,
    method,
    among: [answer.id],
    explain: true,
  });
  const facts = answers[0]?.evidence ?? [];
  if (!facts.length) {
    return h("p.hint", answer.known ? "The query itself names this entity." : "No chain of facts was found.");
  }
  const borrowed = asked === "box" && !answer.known;
  return [
    h("ul", { "aria-label": "Facts" }, facts.map(factLine)),
    borrowed && h("p.hint", "A box rests on no one chain of facts. This is the best that beam search finds."),
  ];
}

function factLine(fact) {
  const relation = relationName({ id: fact.relation, label: fact.relation_label });
  const sentence = h(
    "span.fact",
    entityLink({ id: fact.head, label: fact.head_label }),
    " ",
    h("span.relation", { title: fact.relation }, relation),
    " ",
    entityLink({ id: fact.tail, label: fact.tail_label }),
  );
  const odds = !fact.known && fact.probability !== null && h("span.figure", percent(fact.probability));
  return h(fact.known ? "li" : "li.guess", sentence, odds, badge(fact.known));
}
