// Shows the page that the address names, and sets up the masthead and the shortcuts.

import { currentAddress, entityAddress, go, refresh } from "./address.js";
import { hasKey } from "./api.js";
import { fill, h } from "./dom.js";
import { entityPage } from "./entity-page.js";
import { pickEntity } from "./entity-search.js";
import { openKeyDialog } from "./key.js";
import { modelPage } from "./model-page.js";
import { queryPage } from "./query-page.js";
import { load, problem } from "./region.js";
import { startPage } from "./start-page.js";
import { parseRequest } from "./tree.js";
import { button } from "./widgets.js";

const main = document.querySelector("main");
const [toQuery, toModel, tools] = ["to-query", "to-model", "tools"].map((id) => document.getElementById(id));
const keyButton = button("API key", openKeyDialog, { kind: "compact", symbol: "key" });
let workbench = null;

function route() {
  const address = currentAddress();
  const tab = address.has("model") ? toModel : !address.has("entity") && toQuery;
  for (const link of [toQuery, toModel]) link.setAttribute("aria-current", link === tab ? "page" : "false");
  if (tab === toQuery) toQuery.setAttribute("href", location.hash || "#"); // the way back to the query
  keyButton.classList.toggle("set", hasKey());
  document.querySelector("dialog")?.close();

  if (address.has("model")) open(modelPage);
  else if (address.has("entity")) open(() => entityPage(address.get("entity")));
  else if (address.has("request")) openQuery(address.get("request"));
  else open(startPage);
}

async function open(page) {
  workbench = null;
  await show(async () => h("div.page", await page()));
}

function openQuery(text) {
  let request;
  try {
    request = parseRequest(text);
  } catch (error) {
    return open(async () =>
      problem({ message: `This link holds no query; it may have been cut short. ${error.message}` }),
    );
  }
  if (!workbench) {
    const { element } = (workbench = queryPage());
    show(async () => element);
  }
  workbench.show(request);
}

async function show(produce) {
  if (!(await load(main, produce, (error) => h("div.page", problem(error))))) return;
  const heading = main.querySelector("h1")?.textContent;
  document.title = heading ? `${heading} · query2box` : "query2box";
  scrollTo(0, 0);
  (main.querySelector("[data-first-focus]") ?? main).focus({ preventScroll: true });
}

function findEntity() {
  pickEntity("Find an entity", "See what the graph knows about it.", (id) => go(entityAddress(id)));
}

function onShortcut(event) {
  if (document.querySelector("dialog")) return;
  const command = event.ctrlKey || event.metaKey;
  const typing = event.target.matches("[role=combobox], [type=search]");
  if (event.key === "Enter" && command && workbench && !event.target.matches("a")) refresh();
  else if ((event.key === "k" && command) || (event.key === "/" && !command && !typing)) findEntity();
  else return;
  event.preventDefault();
}

const finder = button("Find an entity", findEntity, { kind: "compact.finder", symbol: "search" });
finder.append(h("kbd", { "aria-hidden": "true" }, "/"));
fill(tools, finder, keyButton);
addEventListener("keydown", onShortcut);
addEventListener("popstate", route);
route();
