// The first page: search for an entity to start from, or open an example.

import { go, newRequest, queryAddress } from "./address.js";
import { get } from "./api.js";
import { h, hasKeyboard } from "./dom.js";
import { entitySearch } from "./entity-search.js";
import { count } from "./format.js";
import { namesIn } from "./names.js";
import { methodOf } from "./options.js";
import { openJsonDialog } from "./share.js";
import { entity } from "./tree.js";
import { arrow, button } from "./widgets.js";

export async function startPage() {
  const [model, examples] = await Promise.all([get("model"), get("console/examples")]);
  const name = await namesIn(Object.values(examples).map((request) => request.query));
  const search = entitySearch((id) => go(queryAddress(newRequest(entity(id)))));
  search.input.toggleAttribute("data-first-focus", hasKeyboard());
  const sizes = `${count(model.facts, "fact")} about ${count(model.entities, "entity", "entities")}`;
  const cards = Object.entries(examples).map(([title, request]) =>
    h(
      "a.example",
      { href: queryAddress(request) },
      h("span.title", h("strong", title), h("span.tag", methodOf(request))),
      h("span.phrase", phrase(request.query, name)),
    ),
  );
  return [
    h(
      "section.hero",
      h("h1", "Ask the graph, even where its facts run out"),
      h(
        "p",
        `This model knows ${sizes}, and predicts what is missing. Start from an entity, then follow relations.`,
      ),
      search.element,
    ),
    h(
      "section.examples",
      { "aria-label": "Examples" },
      h(
        "header",
        h("h2", "Or try an example"),
        button("Paste JSON", () => openJsonDialog(), { kind: "quiet" }),
      ),
      h("div", cards),
    ),
  ];
}

function phrase(node, name) {
  switch (node.op) {
    case "entity":
      return h("span.name", name(node));
    case "project":
      return [phrase(node.input, name), " ", h("span.hop", arrow(node.inverse), name(node))];
    case "not":
      return [h("em", "not "), phrase(node.input, name)];
    default: {
      const word = node.op === "union" ? "or " : "and ";
      return node.inputs.map((input, i) => h("span.line", i > 0 && h("em", word), phrase(input, name)));
    }
  }
}
