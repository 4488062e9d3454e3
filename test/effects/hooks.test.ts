import { expect, test } from "vitest";
import { matchingHooks } from "../../effects/hooks/hook.ts";
import { parseHooks } from "../../effects/hooks/parse-hooks.ts";

const guard = (matcher) => `"tool_call": [{"matcher": "${matcher}", "command": "false"}]`;

test.each([
  ["{}", { list: [], mayHideGuard: false }],
  ['{"hooks": []}', { list: [], mayHideGuard: false }],
  [`{"hooks": {"//": "mine", ${guard("edit, write")}}}`, { list: [{ matcher: "edit|write" }], problems: [] }],
  [`{"hooks": {}, ${guard("Bash(git push:*)")}}`, { list: [{ matcher: "Bash" }], problems: [] }],
  [`{"hooks": {${guard("a")}, ${guard("b")}}}`, { mayHideGuard: true }],
  [`{"hooks": {${guard("(")}}}`, { mayHideGuard: true }],
  ['{"hooks": {"PreToolUse": []}}', { mayHideGuard: true }],
  ...["PreToolUse", "tool_calls", "hook"].map((key) => [`{"${key}": [{"command": "false"}]}`, { mayHideGuard: true }]),
  ['{"matcher": "bash", "command": "false"}', { mayHideGuard: true }],
  [`{${guard("git push")}}`, { mayHideGuard: true }],
  ['{"Stop": [{"command": "true"}]}', { mayHideGuard: false, problems: [expect.stringMatching(/not an event/)] }],
  ['{"$schema": "x", "version": 1, "description": "A \\"command\\": guard", "meta": {}}', { problems: [] }],
  ['{"hooks": {"goal_ended": [{}]}}', { mayHideGuard: false, problems: [expect.stringMatching(/no command/)] }],
])("%s", (content, expected) => expect(parseHooks({ path: "f", content })).toMatchObject(expected));

test.each([
  ["/^bash$/", "bash"],
  ["Bash(rm)", "bash"],
  ["^write(_file)?$", "write"],
  ["mcp__my-db__.*", "mcp__my_db__drop"],
  ["mcp__*__drop-table", "mcp__db__drop_table"],
  ["^[a-c]ash$", "bash"],
])("the matcher %s guards %s, and not ls", (matcher, tool) => {
  const { list } = parseHooks({ path: "f", content: `{${guard(matcher)}}` });
  expect([tool, "ls"].map((name) => matchingHooks(list, "tool_call", name).length)).toEqual([1, 0]);
});
