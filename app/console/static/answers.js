// The list of answers. Each opens to show its evidence.

import { queryAddress } from "./address.js";
import { fill, h, newId } from "./dom.js";
import { evidenceFor } from "./evidence.js";
import { count, number, percent } from "./format.js";
import { entityLink, idBeside, nameOf } from "./names.js";
import { load } from "./region.js";
import { badge, bar, button } from "./widgets.js";

const MOST_LISTED = 10_000; // the service's default limit
const UNCALIBRATED = "Too few facts were held out to give this model's guesses a probability.";
const PROBABILITY =
  "A probability is the chance that one more batch of facts would confirm the guess, not that it is true.";

export function answerList(request, result) {
  const { answers } = result;
  if (!answers.length) return h("p.empty", whyEmpty(request, result));
  const hasDistance = result.method === "box";
  const head = h(
    "div.row.heading",
    { "aria-hidden": "true" },
    h("span.rank", "#"),
    h("span.text", "Entity"),
    h("span.status", "Status"),
    h("span.chance", "Probability"),
    hasDistance && h("span.distance", "Distance"),
    h("span.opener"),
  );
  const rows = answers.map((answer, place) => answerRow(request, answer, place + 1, hasDistance));
  return [head, h("ol.answers", { "aria-label": "Answers" }, rows), notes(request, result)];
}

export function tally({ answers, known_total: total, took_ms: took }) {
  const known = answers.filter((answer) => answer.known).length;
  const share = known < total ? `${number(known)} of ${number(total)}` : number(known);
  return `${share} known · ${number(answers.length - known)} predicted · ${took.toFixed(1)} ms`;
}

function answerRow(request, answer, rank, hasDistance) {
  const evidence = h("div.evidence", { id: newId(), hidden: true });
  const opener = button("Evidence", toggle, {
    kind: "quiet.opener",
    symbol: "chevron",
    "aria-label": `Evidence for ${nameOf(answer)}`,
    "aria-expanded": "false",
    "aria-controls": evidence.id,
  });

  function toggle() {
    evidence.hidden = !evidence.hidden;
    opener.setAttribute("aria-expanded", String(!evidence.hidden));
    if (evidence.hidden) fill(evidence);
    else load(evidence, () => evidenceFor(request, answer));
  }

  const row = h(
    "div.row",
    h("span.rank", rank),
    h("span.text", entityLink(answer), idBeside(nameOf(answer), answer.id)),
    h("span.status", badge(answer.known)),
    h("span.chance", chance(answer)),
    hasDistance && h("span.distance", answer.distance.toFixed(2)),
    opener,
  );
  return h("li", row, evidence);
}

function chance({ known, probability }) {
  if (probability === null) return h("span.figure", "–");
  return [bar(probability, known ? "known" : "predicted"), h("span.figure", percent(probability))];
}

function whyEmpty(request, result) {
  if (result.method === "exact") return "The known facts give no answer. Beam and Box can predict some.";
  return request.exclude_known ? "Nothing is predicted beyond the known answers." : "No answers.";
}

function notes(request, result) {
  const { answers, method, known_total: total, truncated, approximate } = result;
  const guesses = answers.filter((answer) => !answer.known);
  const known = answers.length - guesses.length;
  const unlisted = request.exclude_known ? 0 : total - known;
  const sentences = [
    request.query.op === "entity" && method !== "box" && "Follow a relation to ask about this entity.",
    known > 1 && method !== "box" && "Known answers are in order of id, and not ranked.",
    unlisted > 0 && `${count(unlisted, "more known answer is", "more known answers are")} outside this list.`,
    truncated && !unlisted && "The list is cut short.",
    approximate && "Part of the index was skipped.",
    guesses.length > 0 && (guesses[0].probability === null ? UNCALIBRATED : PROBABILITY),
  ].filter(Boolean);
  const all = { ...request, method: method === "box" ? "exact" : method, top_k: total, radius: undefined };
  const link = (text, changed) => h("a.button.quiet", { href: queryAddress(changed) }, text);
  const links = unlisted > 0 && [
    total <= MOST_LISTED && link("List every known answer", all),
    method === "beam" && link("Show predictions", { ...request, exclude_known: true }),
  ];
  return sentences.length > 0 && h("div.notes", h("p.hint", sentences.join(" ")), links);
}
