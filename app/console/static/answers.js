// The list of answers. Each opens to show its evidence.

import { fill, h, newId } from "./dom.js";
import { evidenceFor } from "./evidence.js";
import { count, number, percent } from "./format.js";
import { entityLink, idBeside, nameOf } from "./names.js";
import { load } from "./region.js";
import { badge, bar, button } from "./widgets.js";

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

export function tally({ answers, took_ms: took }) {
  const known = answers.filter((answer) => answer.known).length;
  return `${number(known)} known · ${number(answers.length - known)} predicted · ${took.toFixed(1)} ms`;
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

function notes(request, { answers, known_total: total, truncated, approximate }) {
  const unlisted = request.exclude_known ? 0 : total - answers.filter((answer) => answer.known).length;
  const sentences = [
    unlisted > 0 && `${count(unlisted, "more known answer is", "more known answers are")} outside this list.`,
    truncated && !unlisted && "The list is cut short.",
    approximate && "Part of the index was skipped.",
    answers.some((answer) => answer.probability === null) &&
      "Too few facts were held out to give this model's guesses a probability.",
  ].filter(Boolean);
  return sentences.length > 0 && h("p.hint.notes", sentences.join(" "));
}
