import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { processesOf } from "../support/processes.ts";
import { bash, call, complete, hang, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const yes = () => ({ confirmed: true });
const trusted = { args: ["--approve"] };
const hooksFile = (hooks) => ({ ".pi/weft-hooks.json": { hooks } });
const many = (...calls) => ({ calls: calls.flatMap((one) => one.calls) });

describe("hooks", () => {
  test("goal_ended fires for a goal that ends straight after a reload", async () => {
    const world = await createWorld({
      files: hooksFile({ goal_ended: [{ command: "touch ended" }] }),
      parent: steps(spawn({ task: "a" }), say("waiting")),
      child: hang,
    });
    const pi = world.start(trusted);
    await pi.run("/goal go");
    await pi.prompt("/do-reload");
    await pi.prompt("/goal pause");
    await expect.poll(() => world.exists("ended")).toBe(true);
  });

  test("a hook blocks the same command in parent and child, and cannot veto the goal tool", async () => {
    const world = await createWorld({
      files: hooksFile({
        tool_call: [
          { matcher: "^bash$", command: "if grep -q forbidden; then echo Not that one.; exit 1; fi" },
          { matcher: "goal", command: "false" },
        ],
        goal_ended: [{ command: "cat > ended.json" }],
      }),
      parent: steps(
        many(bash("touch forbidden"), bash("touch fine")),
        spawn({ agent: "worker", task: "go", wait: true }),
        complete(),
        say("bye"),
      ),
      child: steps(bash("touch forbidden"), ({ last }) => say(last)),
    });
    expect((await world.print(["--approve", "-p", "/goal go"])).status).toBe(0);
    expect([world.exists("forbidden"), world.exists("fine")]).toEqual([false, true]);
    expect([world.model.parentRequests()[1].last, world.model.childRequests()[1].last]).toEqual(
      Array(2).fill(expect.stringContaining("Not that one.")),
    );
    expect(JSON.parse(world.read("ended.json"))).toMatchObject({ status: "complete", objective: "go" });
  });

  test("a 10 MB input is whole on stdin and valid JSON in the variables, from the repository's root, in a KillerOS file too", async () => {
    const content = "é".repeat(5_000_000);
    const command =
      'cat > stdin.json; printf %s "$KILLEROS_PAYLOAD" > variable.json; echo "$WEFT_EVENT $WEFT_TOOL" > names';
    const world = await createWorld({
      git: true,
      settings: { compaction: { enabled: false } },
      files: {
        "sub/x": "",
        ".pi/killeros-hooks.json": `\uFEFF${JSON.stringify({ hooks: { tool_result: [{ matcher: "*", command }] } }, null, 2).replaceAll("\n", "\r\n")}`,
      },
      parent: steps(call("write", { path: "big", content }), say("ok")),
    });
    await world.print(["--approve", "-p", "go"], { cwd: join(world.cwd, "sub") });
    expect(JSON.parse(world.read("stdin.json")).input.content === content).toBe(true);
    expect(JSON.parse(world.read("variable.json"))).toMatchObject({ input: { path: "big" }, isError: false });
    expect(world.read("names")).toBe("tool_result write\n");
  });

  test("a cloned repository runs nothing until the user says yes, and a changed file asks again", async () => {
    const world = await createWorld({ files: hooksFile({ agent_settled: [{ command: "echo one >> ran" }] }) });
    expect((await world.print(["-p", "hi"])).stderr).toMatch(/skipped this project's hooks/);
    expect(world.exists("ran")).toBe(false);
    const answers = [true, false];
    const pi = world.start({ onDialog: () => ({ confirmed: answers.shift() }) });
    expect(await pi.command("/weft doctor")).toMatch(/weft-hooks.json \(undecided\)\n {2}agent_settled: echo one/);
    await pi.run("hi");
    await world.print(["-p", "hi"]);
    world.write(hooksFile({ agent_settled: [{ command: "echo two >> ran" }] }));
    await pi.run("hi");
    await pi.quit();
    expect(pi.dialogs().map(({ message }) => message.split("\n").at(-1))).toEqual([
      "agent_settled: echo one >> ran",
      "agent_settled: echo two >> ran",
    ]);
    expect(world.read("ran")).toBe("one\none\n");
  });

  test("bad entries are named with file and cause, other failures notify, and the sound hooks still run", async () => {
    const world = await createWorld({
      files: hooksFile({
        tool_call: [{ command: "touch ran" }],
        on_save: [],
        tool_result: [{ matcher: "(", command: "false" }, { command: "echo lint failed; exit 3" }],
      }),
      parent: steps(bash("true"), say("ok")),
    });
    const pi = world.start(trusted);
    await pi.run("go");
    expect(pi.notices().join()).toMatch(
      /(?=.*"on_save" is not an event).*weft-hooks.json: tool_result hook 1: Invalid regular.*status 3.\nlint failed/s,
    );
    expect([world.exists("ran"), pi.toolResults("bash")[0].isError]).toEqual([true, false]);
    world.write({ ".pi/weft-hooks.json": "{oops" });
    expect(await pi.command("/weft doctor")).toMatch(/✗ .*weft-hooks.json: .*JSON/);
  });

  test("a timeout blocks the tool, and it and an abort end the hook's process tree", async () => {
    const world = await createWorld({
      files: hooksFile({
        tool_call: [
          { matcher: "bash", command: "sleep 600 & sleep 601", timeoutMs: 200 },
          { matcher: "read", command: "touch f; sleep 602 & sleep 603" },
        ],
      }),
      parent: steps(bash("true"), call("read", { path: "x" })),
    });
    const pi = world.start(trusted);
    await pi.prompt("go");
    await expect.poll(() => world.exists("f")).toBe(true);
    await pi.send("abort");
    expect(pi.toolResults("bash")[0].text).toMatch(/timed out/);
    await expect.poll(() => processesOf(world)).toHaveLength(1);
  });
});

describe("/init", () => {
  const files = {
    "package.json": '{"scripts":{"test":"the-test-command"}}',
    "src/main.js": "the-source",
    ".env": "the-secret",
    ".gitignore": "build/\n",
    "build/out.js": "the-ignored",
  };
  const writeGuide = call("write", { path: "AGENTS.md", content: "# The new guide\n" });

  test.each([
    ["in Git", true],
    ["outside Git", false],
  ])(
    "%s it shows only evidence, writes one file after a diff and a yes, keeps the old text and reloads",
    async (_name, git) => {
      const reads = ["src/main.js", "src", ".env", "build/out.js", "README.md", "AGENTS.md", "../outside.txt"].map(
        (path) => call("read", { path }),
      );
      const world = await createWorld({
        git,
        files: { ...files, "AGENTS.md": "the-old-guide\n", "../outside.txt": "the-outside" },
        parent: steps(
          many(...reads, bash("cat .env"), call("write", { path: "other.md", content: "x" })),
          writeGuide,
          say("ok"),
          bash("echo free"),
          say("ok"),
        ),
      });
      symlinkSync("../outside.txt", join(world.cwd, "README.md"));
      const pi = world.start({ onDialog: yes });
      expect(await pi.command("/init")).toMatch(/Wrote .*AGENTS.md/);
      const seen = JSON.stringify(world.model.requests.at(-1).body);
      expect([...new Set(seen.match(/the-[a-z-]+/g))]).toEqual(["the-test-command", "the-source"]);
      expect(world.model.requests[1].last).toContain("main.js");
      expect(pi.dialogs()[0].message).toMatch(/-.*the-old-guide.*\+.*The new guide/s);
      expect([world.read("AGENTS.md"), world.exists("other.md")]).toEqual(["# The new guide\n", false]);
      expect(world.read(await pi.sessionFile())).toContain("the-old-guide");
      await pi.run("next");
      expect(world.model.requests.at(-1)).toMatchObject({
        system: expect.stringContaining("The new guide"),
        last: "free\n",
      });
    },
  );

  test("a no keeps the hand-written file, and print mode works only where there is none", async () => {
    const world = await createWorld({ files, parent: steps(writeGuide, say("ok")) });
    expect((await world.print(["-p", "/init"])).status).toBe(0);
    world.write({ "AGENTS.md": "mine" });
    expect(await world.print(["-p", "/init"])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/needs a yes/),
    });
    expect((await world.start({ onDialog: () => ({ confirmed: false }) }).json("/init")).code).toBe("cancelled");
    expect(world.read("AGENTS.md")).toBe("mine");
  });
});

test("the question tool tells answered, custom, cancelled and no UI apart", async () => {
  const ask = call("question", {
    question: "Which?",
    options: [{ label: "Red" }, { label: "Blue", description: "calm" }],
  });
  const world = await createWorld({
    parent: steps(many(ask, ask, ask, call("question", { question: "Which?", options: [] })), ({ last }) => say(last)),
  });
  const answers = [
    { value: "2. Blue: calm" },
    { value: "Type my own answer" },
    { value: "Green" },
    { cancelled: true },
  ];
  const pi = world.start({ onDialog: () => answers.shift() });
  await pi.run("go");
  expect(pi.toolResults("question")).toMatchObject([
    { details: { status: "answered", answer: "Blue", custom: false } },
    { details: { status: "answered", answer: "Green", custom: true } },
    { details: { status: "cancelled" } },
    { isError: true, text: expect.stringMatching(/1 to 9 options/) },
  ]);
  expect((await world.print(["-p", "go"])).stdout).toMatch(/Nobody can be asked/);
});

test("AGENTS.local.md follows the shared context with its imports, names a missing one, and needs approval", async () => {
  const world = await createWorld({
    child: ok,
    files: {
      "AGENTS.md": "shared-rule",
      "AGENTS.local.md": "\uFEFFlocal-rule\r\n@~/mine.md\r\n@missing.md\r\n```\r\n@decorator\r\n```\r\n",
      "../mine.md": "home-rule\n@project/AGENTS.local.md",
    },
  });
  await world.print(["-p", "hi"]);
  expect(world.model.requests[0].system).not.toContain("local-rule");
  const pi = world.start({ onDialog: yes });
  await pi.run("/subagents spawn scout go");
  expect(pi.dialogs().map(({ message }) => message)).toEqual([expect.stringContaining("mine.md")]);
  expect(pi.notices().join()).toMatch(/import .*missing.md is missing/);
  for (const { system } of world.model.requests.slice(1))
    expect(system).toMatch(/shared-rule.*local-rule\nhome-rule\n\n```\n@decorator/s);
  expect(world.model.requests.at(-1).system).toContain("Lead with the result");
});

test("/variants offers the model's levels, /clear asks first, and /exit quits even during a goal", async () => {
  const answers = [{ value: "low" }, { confirmed: false }, { confirmed: true }];
  const world = await createWorld({ parent: ({ step }) => bash(`sleep 0.1; echo ${step}`) });
  const pi = world.start({ onDialog: () => answers.shift() });
  const state = () => pi.send("get_state");
  await pi.prompt("/variants");
  expect([pi.dialogs()[0].options, (await state()).thinkingLevel]).toEqual([
    ["off", "minimal", "low", "medium", "high"],
    "low",
  ]);
  expect(await pi.command("/variants max")).toMatch(/no level "max"/);
  const { sessionId } = await state();
  await pi.prompt("/clear");
  expect((await state()).sessionId).toBe(sessionId);
  await pi.prompt("/clear");
  expect((await state()).sessionId).not.toBe(sessionId);
  await pi.prompt("/goal go");
  await world.model.request(() => true);
  await pi.prompt("/exit");
  expect(await pi.exited).toBe(0);
});
