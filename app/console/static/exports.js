// A request as code, and a result as a file. Code names a variable for the key, and never holds the key itself.

const KEY_VARIABLE = "QUERY2BOX_API_KEY";
const COLUMNS = ["id", "label", "known", "probability", "distance"];

export function asCurl(request, url, needsKey) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const parts = [
    `curl ${quoted(`${url}/query`)}`,
    needsKey && `-H "Authorization: Bearer $${KEY_VARIABLE}"`,
    `-d ${quoted(JSON.stringify(request))}`,
  ];
  return parts.filter(Boolean).join(" \\\n  ");
}

export function asPython({ query, ...options }, url, needsKey) {
  const key = needsKey ? `, api_key=os.environ["${KEY_VARIABLE}"]` : "";
  // A link can give an option any name at all, and a name is the one thing that is not quoted.
  const keywords = Object.entries(options).map(([name, value]) =>
    /^[a-z_]+$/.test(name) ? `${name}=${literal(value)}` : `**${literal({ [name]: value })}`,
  );
  return [
    ...(needsKey ? ["import os", ""] : []),
    "from query2box import Client, entity",
    "",
    `query = ${expression(query)}`,
    `result = Client(${literal(url)}${key}).query(${["query", ...keywords].join(", ")})`,
    "for answer in result.answers:",
    "    print(answer.label, answer.known, answer.probability)",
  ].join("\n");
}

function expression(node) {
  const operand = (input) => (input.inputs ? `(${expression(input)})` : expression(input));
  switch (node.op) {
    case "entity":
      return `entity(${literal(node.id)})`;
    case "project":
      return `${operand(node.input)}.${node.inverse ? "inverse" : "follow"}(${literal(node.relation)})`;
    case "not":
      return `~${operand(node.input)}`;
    default:
      return node.inputs.map(operand).join(node.op === "union" ? " | " : " & ");
  }
}

/** JSON's strings and numbers are also Python's. */
function literal(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value)
    .map((pair) => pair.map(literal).join(": "))
    .join(", ")}}`;
}

/** For spreadsheets: the byte order mark tells Excel that this is UTF-8. */
export function asCsv(answers) {
  const rows = [COLUMNS, ...answers.map((answer) => COLUMNS.map((column) => answer[column]))];
  return `\ufeff${rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

/** An apostrophe keeps a spreadsheet from running text as a formula. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^(\s*[=+\-@]|[\t\r\n])/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}
