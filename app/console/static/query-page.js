// The page where a query is drawn, built on and answered. Every change goes through the address, and runs at once.

import { go, queryAddress, refresh } from "./address.js";
import { answerList, tally } from "./answers.js";
import { post } from "./api.js";
import { diagram } from "./diagram.js";
import { fill, h, hasKeyboard } from "./dom.js";
import { namesIn } from "./names.js";
import { hasNegation, optionControls } from "./options.js";
import { load, problem } from "./region.js";
import { downloadCsv, openJsonDialog, openShareDialog } from "./share.js";
import { stepPanel } from "./steps.js";
import { nodeAt, pathOf } from "./tree.js";
import { button, card } from "./widgets.js";

/** It is built once and then updated, so that nothing flickers or loses focus as the query changes. */
export function queryPage() {
  let request, selected, drawing, result;

  const canvas = h("div.canvas");
  const steps = h("div.steps");
  const answers = h("div");
  const status = h("span.hint.tally", { role: "status" });
  const options = optionControls((changes) => go(queryAddress({ ...request, ...changes }), { selected }));
  const csv = button("CSV", () => downloadCsv(result.answers), { kind: "compact", symbol: "download" });
  const tools = h(
    "div.actions",
    h("a.button.quiet", { href: "#" }, "New"),
    button("JSON", () => openJsonDialog(request), { symbol: "code" }),
    button("Share", () => openShareDialog(request), { symbol: "share" }),
    button("Run", run, { kind: "primary", symbol: "run", title: "Ctrl+Enter" }),
  );
  const element = h(
    "div.workbench",
    h("h1.unseen", "Build a query"),
    card("Query", tools, canvas),
    card("Next step", null, steps),
    card("Answers", [status, csv], options.element, answers),
  );

  function run() {
    refresh();
    status.scrollIntoView({ block: matchMedia("(width < 58rem)").matches ? "start" : "nearest" });
  }

  function apply(edit) {
    if (!edit.query) return go("#");
    const next = { ...request, query: edit.query };
    if (hasNegation(edit.query) && next.method !== "exact")
      Object.assign(next, { method: "beam", radius: undefined });
    go(queryAddress(next), { selected: edit.selected });
  }

  async function select(path) {
    selected = path;
    history.replaceState({ selected }, "");
    drawing?.select(path);
    await load(steps, () => stepPanel(request.query, path, apply, select));
    if (document.activeElement.matches("body, main") && hasKeyboard()) {
      (steps.querySelector("input") ?? steps.querySelector("button"))?.focus({ preventScroll: true });
    }
  }

  async function draw() {
    const { query } = request;
    const isLatest = await load(canvas, async (isLatest) => {
      const name = await namesIn([query]).catch(() => (node) => node.id ?? node.relation);
      if (isLatest()) drawing = diagram(query, name, select);
      return drawing?.element;
    });
    if (!isLatest) return;
    drawing.select(selected);
    const node = drawing.nodeAt(selected);
    if (node)
      canvas.scrollTo(node.offsetLeft - canvas.clientWidth / 2, node.offsetTop - canvas.clientHeight / 2);
  }

  function answer(drawn) {
    const asked = request;
    csv.disabled = true;

    async function list(isLatest) {
      // Evidence is fetched for one answer at a time, and the boxes are not shown.
      const reply = await post("query", { ...asked, explain: undefined });
      if (!isLatest()) return null;
      result = reply;
      csv.disabled = !reply.answers.length;
      fill(status, tally(reply));
      return answerList(asked, reply);
    }

    function explain(error) {
      fill(status);
      drawn.then(() => drawing.nodeAt(pathOf(error.path))?.classList.add("faulty"));
      return problem(error);
    }

    load(answers, list, explain);
  }

  function show(next) {
    request = next;
    const path = history.state?.selected ?? [];
    options.show(request);
    select(nodeAt(request.query, path) ? path : []);
    answer(draw());
  }

  return { element, show };
}
