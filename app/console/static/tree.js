// A query as a tree of the API's nodes. A path is the positions of the inputs that lead from the root to a node.
// An edit changes nothing in place: it returns `{ query, selected }`, the new tree and the path to work on next.

const MOST_NODES = 20_000; // above the service's default limits; sharing can expand to far more
const MOST_DEPTH = 200;

export const entity = (id) => ({ op: "entity", id });
export const hop = (input, relation, inverse) => ({
  op: "project",
  relation,
  ...(inverse && { inverse }),
  input,
});

export const inputsOf = (node) => node.inputs ?? (node.input ? [node.input] : []);
export const nodeAt = (node, path) => path.reduce((parent, place) => parent && inputsOf(parent)[place], node);
export const allNodes = (node) => [node, ...inputsOf(node).flatMap(allNodes)];

/** A request from its JSON, with shared nodes written out. It checks only what drawing needs. */
export function parseRequest(text) {
  const { query, nodes, ...options } = JSON.parse(text) ?? {};
  if (query === undefined) throw new Error("A request is a JSON object with a 'query'.");
  let count = 0;

  function expand(node, depth) {
    if (depth > MOST_DEPTH) throw new Error("The query is nested too deeply, or a node is its own input.");
    if (++count > MOST_NODES) throw new Error("The query is too large to draw.");
    if (typeof node === "string") {
      if (!Object.hasOwn(nodes ?? {}, node)) throw new Error(`No entry '${node}' in 'nodes'.`);
      return expand(nodes[node], depth + 1);
    }
    if (!isWellFormed(node)) throw new Error(`This is not a node: ${JSON.stringify(node).slice(0, 120)}`);
    return withInputs(
      node,
      inputsOf(node).map((input) => expand(input, depth + 1)),
    );
  }
  return { query: expand(query, 0), ...options };
}

function isWellFormed(node) {
  switch (node?.op) {
    case "entity":
      return typeof node.id === "string" && !node.input && !node.inputs;
    case "project":
      return typeof node.relation === "string" && node.input && !node.inputs;
    case "not":
      return node.input && !node.inputs;
    case "intersect":
    case "union":
      return Array.isArray(node.inputs) && node.inputs.length > 0;
  }
  return false;
}

function withInputs(node, inputs) {
  if (node.op === "entity") return node;
  return node.inputs ? { ...node, inputs } : { ...node, input: inputs[0] };
}

/** The node that an error's place, such as `query.inputs[1].input.id`, lies in. */
export function pathOf(place) {
  if (!place?.startsWith("query")) return null;
  return [...place.matchAll(/\.input(?:s\[(\d+)\]|\b)/g)].map((match) => Number(match[1] ?? 0));
}

export function replace(root, path, node) {
  const put = (parent, [place, ...rest]) =>
    place === undefined
      ? node
      : withInputs(parent, inputsOf(parent).with(place, put(inputsOf(parent)[place], rest)));
  return { query: put(root, path), selected: path };
}

export function follow(root, path, relation, inverse) {
  return replace(root, path, hop(nodeAt(root, path), relation, inverse));
}

/** The hop that a node's answers come by; for a junction, its last input's. Undefined for an entity. */
export function lastHop(node) {
  return node.op === "project" ? node : inputsOf(node).slice(-1).map(lastHop)[0];
}

/** The path of the nearest junction that the node leads into, if there is one. */
export function junctionAfter(root, path) {
  return path.map((_, length) => path.slice(0, length)).findLast((above) => nodeAt(root, above).inputs);
}

/** Add a branch. `how` is "and", "or" or "not". A bare entity is selected, as it still needs its hops. */
export function combine(root, path, how, added) {
  const op = how === "or" ? "union" : "intersect";
  const branch = how === "not" ? { op: "not", input: added } : added;
  const place = nodeAt(root, path.slice(0, -1)).op === op ? path.slice(0, -1) : path;
  const node = nodeAt(root, place);
  const inputs = [...(node.op === op ? node.inputs : [node]), branch];
  const start = [...place, inputs.length - 1, ...(how === "not" ? [0] : [])];
  return { ...replace(root, place, { op, inputs }), selected: added.op === "entity" ? start : place };
}

/** A hop or a `not` gives way to its input. An entity takes its branch with it, and a junction loses its last. */
export function remove(root, path) {
  const node = nodeAt(root, path);
  if (node.input) return replace(root, path, node.input);
  return prune(root, node.inputs ? [...path, node.inputs.length - 1] : path);
}

/** The query may end up null. */
function prune(root, path) {
  if (!path.length) return { query: null, selected: [] };
  const above = path.slice(0, -1);
  const parent = nodeAt(root, above);
  const rest = inputsOf(parent).toSpliced(path.at(-1), 1);
  if (rest.every((input) => input.op === "not")) return prune(root, above);
  return replace(root, above, rest.length === 1 ? rest[0] : withInputs(parent, rest));
}
