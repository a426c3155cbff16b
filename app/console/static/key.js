// The field for the API key.

import { refresh } from "./address.js";
import { hasKey, setKey } from "./api.js";
import { h } from "./dom.js";
import { button, openDialog } from "./widgets.js";

export function openKeyDialog() {
  const input = h("input.field", {
    type: "password",
    "aria-label": "Key",
    autocomplete: "off",
    autofocus: true,
    required: true,
    pattern: "[ -~]+",
    title: "Letters, digits and punctuation, without accents.",
    placeholder: hasKey() ? "A key is set. Enter another to replace it." : "Paste the key",
  });

  function use(key) {
    setKey(key);
    dialog.close();
    refresh();
  }

  function onsubmit(event) {
    event.preventDefault();
    use(input.value.trim());
  }

  const forget = hasKey() && button("Forget the key", () => use(null));
  const dialog = openDialog(
    "API key",
    h(
      "form",
      { onsubmit },
      input,
      h("p.hint", "It is kept until you close this tab, and is never put in a link or in copied code."),
      h("footer", forget, h("button.button.primary", "Use this key")),
    ),
  );
}
