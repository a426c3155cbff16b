// Taking a query out of the console, and bringing one in as JSON.

import { go, queryAddress, serviceUrl } from "./address.js";
import { hasKey } from "./api.js";
import { fill, h } from "./dom.js";
import { asCsv, asCurl, asPython } from "./exports.js";
import { problem } from "./region.js";
import { parseRequest } from "./tree.js";
import { button, openDialog, segments } from "./widgets.js";

export function openShareDialog(request) {
  const texts = {
    link: `${serviceUrl()}/${queryAddress(request)}`,
    curl: asCurl(request, serviceUrl(), hasKey()),
    python: asPython(request, serviceUrl(), hasKey()),
  };
  const area = h("textarea.field", { "aria-label": "Text to copy", readonly: true, rows: 9 });
  const status = h("span.hint", { role: "status" });
  const format = segments("Format", { link: "Link", curl: "curl", python: "Python" }, show);

  function show(name) {
    format.value = name;
    area.value = texts[name];
    fill(status);
  }

  async function copy() {
    try {
      await navigator.clipboard.writeText(area.value);
      fill(status, "Copied.");
    } catch {
      area.select(); // a page served over plain HTTP, from another machine, has only the old way
      fill(status, document.execCommand("copy") ? "Copied." : "Selected. Copy it with Ctrl+C.");
    }
  }

  show("link");
  const footer = h("footer", status, button("Copy", copy, { kind: "primary", autofocus: true }));
  openDialog("Share this query", format.element, area, footer);
}

export function openJsonDialog(request) {
  const area = h("textarea.field", {
    "aria-label": "Request",
    rows: 16,
    spellcheck: "false",
    autofocus: true,
  });
  area.value = request ? JSON.stringify(request, null, 2) : "";
  const fault = h("div");

  function apply() {
    try {
      const address = queryAddress(parseRequest(area.value));
      dialog.close();
      go(address);
    } catch (error) {
      fill(fault, problem(error));
    }
  }

  const hint = h("p.hint", "A body of POST /query. Any option works here, such as types, among and radius.");
  const footer = h("footer", button("Run this request", apply, { kind: "primary" }));
  const dialog = openDialog("The request as JSON", hint, area, fault, footer);
}

export function downloadCsv(answers) {
  const href = URL.createObjectURL(new Blob([asCsv(answers)], { type: "text/csv" }));
  h("a", { href, download: "answers.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
