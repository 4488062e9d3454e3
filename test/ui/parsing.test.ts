import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseGoalRequest } from "../../ui/commands/goal-arguments.ts";
import { cleanRequest } from "../../ui/tools/thread-request.ts";

describe("/goal", () => {
  test.each([
    ["", { verb: "show" }],
    [" Pause ", { verb: "pause" }],
    ["clear the cache", { verb: "start", text: "clear the cache" }],
    ["-- pause", { verb: "start", text: "pause" }],
    ["edit -- --new words", { verb: "edit", text: "--new words" }],
    ["resume --max-cost $2.50", { verb: "resume", options: { limits: { cost: 2.5 } } }],
    [
      "--max-tokens=2M --max-turns 1,000 --max-time 1h30m go",
      { options: { limits: { tokens: 2e6, turns: 1000, timeMs: 5_400_000 } } },
    ],
    [
      "--verify 'a \"b\"' --review go --replace",
      { options: { verify: 'a "b"', review: true }, replace: false, text: "go --replace" },
    ],
    ["--verify “npm test” go", { options: { verify: "npm test" }, text: "go" }],
    ["fix it --max-cost 5", { code: "bad_option" }],
    ["status", { code: "bad_option" }],
    ["-- fix --max-cost 5", { text: "fix --max-cost 5" }],
    ["make --max-turns 3 work", { text: "make --max-turns 3 work", options: { limits: {} } }],
    ["--verify --review go", { code: "bad_option" }],
    ["--max-turns 1.5 go", { code: "bad_option" }],
    ["--max-cost 1,5 go", { code: "bad_option" }],
    ["--max-time 8parsecs go", { code: "bad_option" }],
    ["resume --review and more", { code: "bad_option" }],
  ])("%j", (args, expected) => expect(parseGoalRequest(args)).toMatchObject(expected));

  test("whatever follows -- is the objective, word for word", async () => {
    const objectives = fc.string({ unit: "binary" }).map((text) => `x${text}`);
    await fc.assert(
      fc.property(objectives, (text) => parseGoalRequest(`--review -- ${text}`).text === text),
      { seed: 1 },
    );
  });
});

describe("a thread request", () => {
  test.each([
    [{ task: "a" }, { action: "spawn", task: "a" }],
    [
      { action: "start", task: "a", label: "x", turnBudget: "3" },
      { action: "spawn", task: "a", label: "x", turnBudget: 3, wait: true },
    ],
    [
      { action: "start", task: "a", wait: false },
      { action: "spawn", task: "a" },
    ],
    [
      { action: "start", id: "x", task: "a" },
      { action: "resume", threadId: "x", task: "a", wait: true },
    ],
    [
      { action: "message", id: "x", message: "m" },
      { action: "steer", threadId: "x", message: "m" },
    ],
    [{ action: "status", threadId: "" }, { action: "list" }],
    [
      { action: "status", id: "x" },
      { action: "inspect", threadId: "x" },
    ],
    [
      { action: "STOP", all: "true", force: "false" },
      { action: "interrupt", all: true },
    ],
    [{ action: "wait", task: "filler", isolation: "nonsense", all: false, timeoutMs: 0 }, { action: "wait" }],
    [
      { tasks: '[{"task":"a","tools":"read, ls"}]', chain: [{}] },
      { action: "spawn", tasks: [{ task: "a", tools: ["read", "ls"] }] },
    ],
  ])("%j", (raw, expected) => expect(cleanRequest(raw)).toEqual(expected));

  test.each([
    [{ task: "a", isolation: "docker" }, /isolation must be one of none, worktree/],
    [{ action: "wait", timeoutMs: "soon" }, /timeoutMs must be a number/],
    [{ task: { text: "a" } }, /task must be a single value/],
  ])("%j is refused", (raw, cause) => expect(() => cleanRequest(raw)).toThrow(cause));
});
