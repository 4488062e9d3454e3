import { expect, test } from "vitest";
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
  ['{"hooks": {"goal_ended": [{}]}}', { mayHideGuard: false, problems: [expect.stringMatching(/no command/)] }],
])("%s", (content, expected) => expect(parseHooks({ path: "f", content })).toMatchObject(expected));
