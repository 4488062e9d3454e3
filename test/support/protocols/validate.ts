import { hash } from "node:crypto";

/** Binds thinking to the calls of its reply, so that a change to either shows. */
export const sign = (thinking, calls) =>
  hash("sha1", JSON.stringify([thinking, calls.map(({ name }) => name)]), "base64");

const keywordsOf = (schema) => [
  ...Object.keys(schema),
  ...[...Object.values(schema.properties ?? {}), ...(schema.items ? [schema.items] : [])].flatMap(keywordsOf),
];

/** What the providers document as invalid, if a request has any of it. */
export function problemOf({ tools, blocks }, { name, forbiddenKeywords = [] }) {
  const messages = [...Map.groupBy(blocks, ({ message }) => message).values()];
  const ofKind = (kind, among = blocks) => among.filter((block) => block.kind === kind);
  let open = [];
  for (const block of blocks) {
    if (block.kind === "call") open.push(block.id);
    else if (block.kind === "result" && !open.includes(block.id)) return `The tool result ${block.id} follows no call.`;
    else if (block.kind === "result") open = open.toSpliced(open.indexOf(block.id), 1);
    else if (open.length > 0 && block.role === "user") break;
  }
  const signed = messages.flatMap((message) =>
    ofKind("thinking", message).map((block) => block.signature === sign(block.text, ofKind("call", message))),
  );
  const keywords = tools.flatMap(({ parameters }) => keywordsOf(parameters ?? {}));
  const problems = {
    [`The call ${open[0]} has no result.`]: open.length > 0,
    "Text content must not be empty.": ofKind("text").some(({ text }) => !text.trim()),
    "The conversation must end with the user or a tool.":
      blocks.findLast(({ role }) => role !== "system")?.role === "assistant",
    "A signed reply has been altered.": signed.includes(false),
    "At most 4 blocks may have cache_control.": [...tools, ...blocks].filter(({ breakpoint }) => breakpoint).length > 4,
    "A tool's schema must be one object.": tools.some(
      ({ parameters = { type: "object" } }) =>
        parameters.type !== "object" || ["anyOf", "oneOf", "allOf"].some((key) => key in parameters),
    ),
    "A tool's schema has an unknown keyword.": keywords.some((keyword) => forbiddenKeywords.includes(keyword)),
  };
  const problem = Object.keys(problems).find((key) => problems[key]);
  return problem && `${name}: ${problem}`;
}
