// `npx vitest run test/machines/generated-docs --update` writes these pages again.
import { expect, test } from "vitest";
import { goalMachine } from "../../machines/goal-machine.ts";
import { threadMachine } from "../../machines/thread-machine.ts";
import { EVENT_SCHEMAS } from "../../reducers/entry.ts";
import { diagramOf, transitionsOf } from "./statecharts.ts";

function chart(title, machine) {
  const staying = Map.groupBy(
    transitionsOf(machine.root).filter(({ to }) => !to),
    ({ from }) => from.key,
  );
  const rows = [...staying].map(
    ([state, list]) => `| \`${state}\` | ${list.map(({ event }) => `\`${event}\``).join(", ")} |`,
  );
  return `## ${title}\n\n\`\`\`mermaid\n${diagramOf(machine)}\n\`\`\`\n\n| State | Events that keep it |\n|---|---|\n${rows.join("\n")}\n`;
}

test("the state diagrams in the docs are the machines'", async () => {
  const page = [
    "# State machines\n\nGenerated from `machines/`, and checked by a test.\n",
    chart("Goal", goalMachine),
    chart("Thread", threadMachine),
  ];
  await expect(page.join("\n")).toMatchFileSnapshot("../../docs/state-machines.md");
});

function typeOf(schema) {
  if (schema.enum) return schema.enum.map((value) => `"${value}"`).join(" or ");
  if (schema.items) return `${typeOf(schema.items)}[]`;
  return schema.properties ? `{${fieldsOf(schema)}}` : schema.type;
}

const fieldsOf = ({ properties, required = [] }, skipped = []) =>
  Object.entries(properties)
    .filter(([name]) => !skipped.includes(name))
    .map(([name, schema]) => `${name}${required.includes(name) ? "" : "?"}: ${typeOf(schema)}`)
    .join(", ");

test("the event reference in the docs is the schemas'", async () => {
  const rows = [...EVENT_SCHEMAS].map(
    ([type, schema]) =>
      `| \`${type}\` | ${fieldsOf(schema, ["at", `${type.split(".")[0]}Id`]).replace(/.+/, "`$&`")} |`,
  );
  const page = `# Events

Generated from the schemas in \`reducers/\`, and checked by a test. [RPC](rpc.md) shows how to follow them.

Every event also has \`type\`, \`at\` (milliseconds since 1970) and the id of its subject: \`goalId\`, \`threadId\` or \`worktreeId\`.
Clients should ignore fields that they do not know.

| Type | Other fields |
|---|---|
${rows.join("\n")}
`;
  await expect(page).toMatchFileSnapshot("../../docs/events.md");
});
