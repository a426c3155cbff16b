// The address holds all that a page shows. So it is the link to share, and the browser's Back is undo.
// It is all in the fragment, which reaches no server's log.

export const queryAddress = (request) => `#${new URLSearchParams({ request: JSON.stringify(request) })}`;
export const entityAddress = (id) => `#${new URLSearchParams({ entity: id })}`;
export const currentAddress = () => new URLSearchParams(location.hash.slice(1));
export const serviceUrl = () => new URL(".", location.origin + location.pathname).href.replace(/\/$/, "");

/** `state` is for what a link need not carry, such as the selected node. */
export function go(address, state = null) {
  history.pushState(state, "", address);
  refresh();
}

export function refresh() {
  dispatchEvent(new PopStateEvent("popstate"));
}

/** A new query starts with `beam`, whose answers come with evidence. */
export function newRequest(query, options = {}) {
  return { query, method: "beam", ...options };
}
