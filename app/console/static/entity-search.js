// Finding an entity by name.

import { get } from "./api.js";
import { combobox } from "./combobox.js";
import { h } from "./dom.js";
import { idBeside, nameOf } from "./names.js";
import { openDialog } from "./widgets.js";

export function entitySearch(choose) {
  return combobox({
    label: "Entity",
    placeholder: "Search for an entity by name or id",
    nothing: "No entity has a name like that.",
    find: async (q) => (q ? (await get("entities", { q, limit: 12 })).entities : []),
    render: (entity) => [
      h("span.text", h("span.name", nameOf(entity)), idBeside(nameOf(entity), entity.id)),
      entity.types.slice(0, 2).map((type) => h("span.tag", type)),
    ],
    choose: (entity) => choose(entity.id),
  });
}

export function pickEntity(title, hint, choose) {
  const search = entitySearch((id) => {
    dialog.close();
    choose(id);
  });
  const dialog = openDialog(title, h("p.hint", hint), search.element);
  search.input.focus();
}
