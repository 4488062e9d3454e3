import { describe, expect, test } from "vitest";
import { parseRole } from "../../effects/roles/parse-role.ts";
import { hashedTools, toolsNamed } from "../../effects/roles/tool-names.ts";

const withKeys = (keys) => parseRole("file", `---\n${keys}\n---\nThe prompt.\n`);
const readAndGrep = { tools: ["read", "grep"] };

describe("role files as people write them", () => {
  test.each([
    ["tools: read, grep", readAndGrep],
    ["tools: [read, grep]", readAndGrep],
    ['tools: "read", "grep" # both', readAndGrep],
    ["tools:\n- read\n- grep", readAndGrep],
    ["tools:\n  - read\n\n  # why not\n  - grep", readAndGrep],
    ["Tools:\n\t- Read\n\t- GREP", readAndGrep],
    ["  name: indented\n  tools: read grep", { name: "indented", ...readAndGrep }],
    ["tools: *", { tools: undefined }],
    ["tools: all", { tools: undefined }],
    ["access: read", { tools: undefined, readOnly: true }],
    ["tools:", { tools: [] }],
    ["tools: none", { tools: [] }],
    ["tools: Glob, MultiEdit, Edit, WebSearch, WebFetch", { tools: ["find", "edit", "web_search", "fetch_content"] }],
    [
      "tools: Read, Bash(git diff *, git log *)",
      { tools: ["read"], remarks: [expect.stringContaining("Bash(git diff *, git log *)")] },
    ],
    [
      "tools: read, Agent, Task, TodoWrite, contact_supervisor, intercom",
      { tools: ["read"], remarks: Array(5).fill(expect.any(String)) },
    ],
    ["excludeTools: write\ndisallowed_tools: [Edit, Bash(rm *)]", { excludedTools: ["write", "edit", "bash"] }],
    ["writer: false", { readOnly: true }],
    ...["readonly: true", "Read_Only: yes", "permissionMode: plan", "sandbox_mode: read-only"].map((keys) => [
      keys,
      { readOnly: true },
    ]),
    ["allowed-tools: Read, Grep", readAndGrep],
    ["tools: read, grep, bash\nallowedTools: [grep, read]", readAndGrep],
    ["denied_tools: Bash\nblocked-tools: write", { excludedTools: ["bash", "write"] }],
    ["tools:\n  write: false\n  read: true", { tools: undefined, excludedTools: ["write"] }],
    ['tools:\n  "*": false\n  read: true\n  grep: true', readAndGrep],
    ["tools: Read, WebFetch", { optionalTools: ["fetch_content"] }],
    ["max_turns: 5\nskills: a, b", { maxTurns: 5, skills: ["a", "b"] }],
    ...["inherit_context: true", "defaultContext: fork"].map((keys) => [keys, { forks: true }]),
    ["color: red\nallowed_subagents: a\ntools: read", { ignoredKeys: ["color", "allowed_subagents"] }],
    [
      "description: Use it. Examples:\n\n<example>\nContext: A bug.\nuser: 'Fix #1'\nassistant: Yes.\n</example>\nContext: More.\nuser: Again\ncolor: red\ntools: read, grep",
      { description: expect.stringMatching(/^Use it.*Fix #1.*user: Again$/s), ignoredKeys: ["color"], ...readAndGrep },
    ],
    ["description: Open <example>\nreadonly: true", { readOnly: true }],
    ["description: Reviews #12\n tools: Read and Grep", { description: expect.stringMatching(/#12/), ...readAndGrep }],
    ["description: |\n  tools: are fine\nDisallowed Tools: Shell", { tools: undefined, excludedTools: ["bash"] }],
    ["enabled: false", { enabled: false }],
    ["model: provider/id:high\neffort: High", { model: "provider/id:high", thinking: "high" }],
    ["thinking: false", { thinking: "off" }],
    ["isolation: worktree\ntimeoutMs: 5000", { worktree: true, timeoutMs: 5000 }],
    ["description: Use when: tests fail", { description: "Use when: tests fail" }],
    ["description: >\n  Two\n  lines\ncolor: red", { description: "Two lines", name: "file", prompt: "The prompt." }],
  ])("%j", (keys, expected) => {
    expect(withKeys(keys)).toMatchObject(expected);
    expect(withKeys(keys).broken).toBeUndefined();
  });

  test.each([
    ...["runner", "launcher", "machine", "permission"].map((key) => [`${key}: x`, /restriction that Weft cannot keep/]),
    ["tools:\n  write: ask", /tools must be a list, or a map/],
    ["hooks:\n  PreToolUse: []", /cannot keep/],
    ...["safe_tools: read", "no_write: true", "Sandbox: strict"].map((keys) => [keys, /looks like a restriction/]),
    ["permissionMode: careful", /permissionMode must be one of/],
    ["access: reed", /access must be one of/],
    ["tools: read\ntools: bash", /twice/],
    ["timeoutMs: soon", /must be a number/],
  ])("%j is refused, never widened", (keys, cause) => expect(withKeys(keys).broken).toMatch(cause));

  test("a BOM, CRLF and empty lines make no difference", () => {
    expect(parseRole("file", "\uFEFF\r\n--- \r\n\r\ntools: read, grep \r\n---\r\nThe prompt.\r\n\r\n")).toEqual(
      withKeys("tools: read, grep"),
    );
  });

  test("a file without frontmatter is not a role, and one that never closes it is broken", () => {
    expect(parseRole("notes", "# Notes\n")).toBeUndefined();
    expect(parseRole("open", "---\ntools: read\n").broken).toMatch(/no closing/);
  });
});

const [SEARCH, DELETE, DROP] = ["mcp__docs__search", "mcp__docs__delete_page", "mcp__my_db__drop_table"];

test.each([
  ["mcp__docs", [SEARCH, DELETE]],
  ["mcp__docs__*", [SEARCH, DELETE]],
  ["mcp__docs__delete*", [DELETE]],
  ["mcp__*__delete_page", [DELETE]],
  ["mcp__my-db__drop-table", [DROP]],
  ["mcp__my-db__.*", [DROP]],
  ["mcp__doc", []],
  ["Web_*", ["web_search"]],
  ["*", []],
])("in a list, %s stands for %j", (written, tools) =>
  expect(toolsNamed(written, ["web_search", SEARCH, DELETE, DROP])).toEqual(tools),
);

test("an MCP name that Pi has cut and hashed is still found", () => {
  const long = `${DELETE}${"_and_more".repeat(5)}`;
  const hashed = `${long.slice(0, 55)}_0123abcd`;
  expect(hashedTools(long, [DELETE, hashed])).toEqual([hashed]);
});
