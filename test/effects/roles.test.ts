import { describe, expect, test } from "vitest";
import { parseRole } from "../../effects/roles/parse-role.ts";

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
    ["tools:\n  write: false", /tools must be a list of names/],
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
