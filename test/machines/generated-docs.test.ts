// `npx vitest run test/machines/generated-docs --update` writes these pages again.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isSetting, SETTINGS } from "../../effects/settings/schema.ts";
import { recordMachine } from "../../machines/checkpoint/chart.ts";
import { goalMachine } from "../../machines/goal/chart.ts";
import { parentMachine } from "../../machines/parent/chart.ts";
import { threadMachine } from "../../machines/thread/chart.ts";
import { worktreeMachine } from "../../machines/worktree/chart.ts";
import { EVENT_SCHEMAS } from "../../reducers/entry.ts";
import { formatDuration } from "../../reducers/text.ts";
import { flagUsage, GOAL_FLAGS } from "../../ui/commands/goal-arguments.ts";
import { diagramOf, labelOf, transitionsOf } from "./statecharts.ts";

function chart(title, machine, intro) {
  const staying = Map.groupBy(
    transitionsOf(machine.root).filter(({ to }) => !to),
    ({ from }) => from.key,
  );
  const rows = [...staying].map(
    ([state, list]) => `| \`${state}\` | ${list.map(({ event }) => `\`${labelOf(event)}\``).join(", ")} |`,
  );
  return `## ${title}\n\n${intro}\n\n\`\`\`mermaid\n${diagramOf(machine)}\n\`\`\`\n\n| State | Events that keep it |\n|---|---|\n${rows.join("\n")}\n`;
}

test("the state diagrams in the docs are the machines'", async () => {
  const page = [
    "# State machines\n\nGenerated from `machines/`, and checked by a test.\n",
    chart(
      "Goal",
      goalMachine,
      "`goal.started` creates a goal. Scripts see `checking` and `reviewing` as the phase `verifying`.",
    ),
    chart("Thread", threadMachine, "`thread.spawned` creates a thread."),
    chart("Worktree", worktreeMachine, "The first `worktree.created` creates it. Its three parts run side by side."),
    chart("The record of the files", recordMachine, "A session has one, which a new goal begins afresh."),
    chart(
      "The parent's loop",
      parentMachine,
      "This one is live: its events come from Pi and the store, and are not logged. Its three parts run side by side.",
    ),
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

Every event also has \`type\`, \`at\` (milliseconds since 1970) and, unless it is about checkpoints, the id of its subject: \`goalId\`, \`threadId\` or \`worktreeId\`.
Clients should ignore fields that they do not know.

| Type | Other fields |
|---|---|
${rows.join("\n")}
`;
  await expect(page).toMatchFileSnapshot("../../docs/events.md");
});

/** Checks the table that follows `header` in a page, and leaves the prose around it alone. */
function expectTable(page, header, rows) {
  const path = `../../docs/${page}`;
  const text = readFileSync(new URL(path, import.meta.url), "utf8");
  const [before, table] = text.split(`${header}\n`);
  const generated = [header, header.replace(/[^|]+/g, "---"), ...rows.map((cells) => `| ${cells.join(" | ")} |`)];
  return expect(`${before}${generated.join("\n")}\n${table.replace(/^(\|.*\n)+/, "")}`).toMatchFileSnapshot(path);
}

function settingRows(node, path) {
  if (!isSetting(node))
    return Object.entries(node).flatMap(([key, inner]) => settingRows(inner, [...path, key === "*" ? "<name>" : key]));
  const isTime = path.at(-1).endsWith("Ms") && node.default >= 1000;
  const isNone = node.default === undefined || node.default.length === 0;
  const shown = isNone ? "none" : isTime ? formatDuration(node.default) : `\`${JSON.stringify(node.default)}\``;
  return [[`\`${path.join(".")}\``, shown, node.meaning]];
}

test("the table of settings in the docs is the schema's", () =>
  expectTable("settings.md", "| Key | Default | Meaning |", settingRows(SETTINGS, [])));

test("the table of goal options in the docs is the parser's", () =>
  expectTable(
    "goals.md",
    "| Option | Meaning |",
    GOAL_FLAGS.map((flag) => [`\`${flagUsage(flag)}\``, flag.meaning]),
  ));
