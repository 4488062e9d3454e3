// What starts and ends together: stops, questions, checks and hosts, across pauses, crashes and damage.
import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { hostsOf, processesOf, untilIdle } from "../support/processes.ts";
import { bash, call, complete, gate, hang, occurrences, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const goalOf = async (pi) => (await pi.state()).goal;
const sleepers = (world) => processesOf(world).filter(({ command }) => command.startsWith("sleep"));
const untilFile = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;

describe("a thread", () => {
  test("that is killed stays dead, although its goal was paused and resumed", async () => {
    const world = await createWorld({
      parent: steps(spawn({ agent: "worker", name: "w", task: "a" }), say("waiting"), say("waiting"), hang),
      child: () => bash("echo ran >> f; sleep 60"),
    });
    const pi = world.start();
    await pi.run("/goal go");
    await expect.poll(() => world.exists("f")).toBe(true);
    await pi.prompt("/goal pause");
    await pi.run("/goal resume");
    await pi.prompt("/subagents interrupt w --force");
    expect(await pi.event("thread.stopped")).toMatchObject({ by: "user", report: { cause: "The user killed it." } });
    await pi.prompt("/goal pause");
    await pi.prompt("/goal resume");
    expect([pi.events("thread.resumed"), world.read("f")]).toEqual([[], "ran\n"]);
  });

  test("that the user has killed is not brought back by the model's answer", async () => {
    const answer = spawn({ action: "steer", threadId: "w", message: "Yes." });
    const world = await createWorld({
      parent: steps(
        spawn({ name: "w", task: "a", wait: true }),
        ({ last }) => (last.includes("Which?") ? hang() : answer),
        say("ok"),
      ),
      child: () => call("ask_parent", { question: "Which?" }),
    });
    const pi = world.start();
    await pi.prompt("go");
    await world.model.request(({ last }) => last.includes("Which?"));
    await pi.prompt("/subagents interrupt w --force");
    await pi.send("abort");
    world.model.script = ({ body }) => (body.messages.at(-1).role === "tool" ? say("ok") : answer);
    await pi.run("go on");
    const told = world.model.parentRequests().at(-1);
    expect([occurrences(told, "<question>"), pi.events("thread.resumed")]).toEqual([1, []]);
    expect(told.text).toContain("Resume it only if they ask");
  });

  test("gets each question through once, while a slow sibling call holds back the first", async () => {
    const wait = { name: "subagent", args: { task: "a", name: "asker", wait: true } };
    const world = await createWorld({
      parent: steps({ calls: [wait, { name: "bash", args: { command: untilFile("go-on") } }] }, say("ok")),
      child: steps(...["First?", "Second?"].map((question) => call("ask_parent", { question }))),
    });
    const pi = world.start();
    await pi.prompt("go");
    await pi.record(({ type, toolName }) => type === "tool_execution_end" && toolName === "subagent");
    await pi.prompt("/subagents steer asker Yes.");
    await pi.event("thread.asked", ({ question }) => question === "Second?");
    world.write({ "go-on": "" });
    await pi.settled();
    expect(["First?", "Second?"].map((text) => occurrences(world.model.parentRequests().at(-1), text))).toEqual([1, 1]);
  });

  test("in a chain is refused a resume once the step before it is closed", async () => {
    const world = await createWorld({
      parent: steps(
        spawn({
          chain: [
            { name: "one", task: "a" },
            { name: "two", task: "b {previous}" },
          ],
        }),
        say("ok"),
      ),
      child: hang,
    });
    const pi = world.start();
    await pi.run("go");
    await pi.prompt("/subagents interrupt all");
    await expect.poll(() => pi.events("thread.stopped")).toHaveLength(2);
    await pi.prompt("/subagents close one");
    expect(await pi.json("/subagents", "resume two")).toMatchObject({
      code: "in_chain",
      message: expect.stringMatching(/one, is closed. Spawn a new thread/),
    });
    expect((await pi.json("/subagents", "resume all")).code).toBe("nothing_to_resume");
  });

  test("keeps its original task through resumes", async () => {
    const world = await createWorld({ child: ok });
    const pi = world.start();
    await pi.run("/subagents spawn scout Map the API");
    await pi.run("/subagents resume scout");
    expect(await pi.command("/subagents inspect scout")).toMatch(/Task: Map the API\n {2}Role/);
    await pi.run("/subagents resume scout Now the tests");
    expect(await pi.command("/subagents inspect scout")).toMatch(/Task: Map the API\n {2}Follow-up: Now the tests/);
  });
});

describe("a goal", () => {
  test("does not sleep on a thread that is not its own", async () => {
    const world = await createWorld({ parent: steps(say("Thinking."), complete(), say("bye")), child: hang });
    const pi = world.start();
    await pi.prompt("/subagents spawn scout look");
    await pi.prompt("/goal go");
    await pi.event("goal.completed");
    expect([pi.events("goal.slept"), (await pi.state()).threads[0].status]).toEqual([[], "active"]);
  });

  test("that is complete and out of budget names the one command that reopens it", async () => {
    const world = await createWorld({ parent: steps(complete(), say("bye"), hang) });
    const pi = world.start();
    await pi.run("/goal --max-turns 1 go");
    for (const command of ["/goal resume", "/goal edit", "/goal edit -- more"])
      expect(await pi.command(command)).toContain("/goal edit --max-turns <amount>");
    expect(pi.dialogs()).toEqual([]);
    expect((await pi.json("/goal", "edit --max-turns 5 -- more")).state.goal).toMatchObject({
      status: "active",
      objective: "more",
      limits: { turns: 5 },
    });
  });
});

describe("a check", () => {
  const CHECK = `echo ran >> runs; ${untilFile("pass")}`;

  test("goes on when a limit is changed", async () => {
    const world = await createWorld({ parent: steps(complete(), say("bye")) });
    const pi = world.start();
    await pi.prompt(`/goal --verify "${CHECK}" go`);
    await expect.poll(() => world.exists("runs")).toBe(true);
    expect((await pi.json("/goal", "resume --max-cost 10")).state.goal).toMatchObject({
      phase: "verifying",
      limits: { cost: 10 },
    });
    world.write({ pass: "" });
    await pi.settled();
    expect([(await goalOf(pi)).status, world.read("runs"), world.model.requests.length]).toEqual([
      "complete",
      "ran\n",
      2,
    ]);
  });

  test("goes on through a compaction, and its verdict reaches the model all the same", async () => {
    const long = { ...bash("true"), text: "Some words. ".repeat(200) };
    const replies = [long, { ...complete(), text: long.text }];
    const world = await createWorld({
      settings: { compaction: { keepRecentTokens: 300 } },
      parent: ({ isSummary }) => (isSummary ? say("The summary.") : (replies.shift() ?? hang())),
    });
    const pi = world.start();
    await pi.prompt(`/goal --verify "${CHECK}; echo 3 tests failed; false" go`);
    await expect.poll(() => world.exists("runs")).toBe(true);
    await pi.send("compact");
    world.write({ pass: "" });
    await world.model.request(({ last }) => /Not complete.*3 tests failed\n<\/output>/s.test(last));
    expect(world.read("runs")).toBe("ran\n");
  });

  test.each([
    ["A check", '/goal --verify "setsid sleep 100 | env -i HOME=$HOME sleep 101" go', complete(), {}],
    [
      "A hook",
      "go",
      bash("true"),
      { ".pi/weft-hooks.json": { hooks: { tool_call: [{ command: "sleep 100 | sleep 101" }] } } },
    ],
  ])("%s ends when Pi is killed", async (_name, prompt, reply, files) => {
    const world = await createWorld({ parent: () => reply, files });
    const pi = world.start({ args: ["--approve"] });
    await pi.prompt(prompt);
    await expect.poll(() => sleepers(world)).toHaveLength(2);
    await pi.kill();
    await expect.poll(() => processesOf(world), { timeout: 12_000 }).toEqual([]);
  });
});

test("a check's background job ends with it, and a spent goal reopens with the command that Weft names", async () => {
  const world = await createWorld({
    parent: ({ body }) => (body.messages.at(-1).role === "tool" ? say("bye") : complete()),
  });
  const pi = world.start();
  await pi.run("/goal --max-turns 1 --verify 'sleep 77 >/dev/null 2>&1 &' go");
  await expect.poll(() => sleepers(world)).toEqual([]);
  expect(await pi.command("/goal resume")).toContain("/goal edit --max-turns");
  await pi.quit();
  expect(await world.print(["-c", "-p", "/goal edit --max-turns 5"])).toMatchObject({ status: 0 });
});

describe("the log", () => {
  async function completedGoal() {
    const world = await createWorld({
      parent: ({ last }) =>
        last.includes("first") ? complete() : last.includes("second") ? spawn({ task: "a" }) : say("ok"),
      child: hang,
    });
    const pi = world.start();
    await pi.run("/goal first");
    return { world, pi, file: await pi.sessionFile() };
  }
  const rewrite = (file, from, to) => writeFileSync(file, readFileSync(file, "utf8").replace(from, to));

  test("with an unknown event is read-only, and its goal stays complete", async () => {
    const { world, pi: first, file } = await completedGoal();
    await first.quit();
    rewrite(file, '{"type":"goal.completed"', '{"type":"goal.dreamt","at":1},{"type":"goal.completed"');
    const before = world.read(file);
    const pi = world.start({ args: ["-c"] });
    expect(await pi.json("/goal", "second")).toMatchObject({
      code: "read_only",
      message: expect.stringMatching(/newer Weft.*goal.dreamt/),
      state: { goal: { status: "complete" } },
    });
    expect(world.read(file)).toBe(before);
  });

  test.each([
    ["a later goal", (pi) => pi.run("/goal --replace second")],
    [
      "the same goal, once resumed",
      async (pi) => {
        await pi.prompt("/goal edit -- second");
        await pi.event("goal.slept");
      },
    ],
  ])("with a damaged entry does not pause %s at a reload", async (_name, goOn) => {
    const { world, pi: first, file } = await completedGoal();
    await first.quit();
    rewrite(file, '"evidence":"It is done and checked."}]', '"evidence":7}]');
    const pi = world.start({ args: ["-c"] });
    expect(await goalOf(pi)).toMatchObject({ status: "paused", reason: expect.stringMatching(/unreadable/) });
    await goOn(pi);
    await pi.prompt("/do-reload");
    expect(await goalOf(pi)).toMatchObject({ objective: "second", phase: "waiting" });
  });

  test("whose latest goal has a damaged start does not bring back the one before", async () => {
    const { world, pi, file } = await completedGoal();
    await pi.run("/goal second");
    await pi.quit();
    rewrite(file, '"objective":"second"', '"objective":7');
    expect(await world.print(["-c", "-p", "/goal resume"])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/no goal/),
    });
  });

  test("whose entry is damaged afterwards still has the goals that followed", async () => {
    const { world, pi: first, file } = await completedGoal();
    await first.run("/goal second");
    await first.quit();
    rewrite(file, '"evidence":"It is done and checked."}]', '"evidence":7}]');
    expect(await goalOf(world.start({ args: ["-c"] }))).toMatchObject({ objective: "second", reason: "Pi quit." });
  });
});

describe("a host is started ahead of need", () => {
  test("during a goal, asks for no key, and leaves with the goal if it was not used", async () => {
    const reply = gate();
    const world = await createWorld({ child: ok, parent: steps(reply.reply(complete()), say("bye")) });
    const models = JSON.parse(world.read(`${world.agentDir}/models.json`));
    models.providers.scripted.apiKey = '!echo "depth $PI_SUBAGENT_DEPTH" >> ~/keys; echo key';
    world.writeAgent({ "models.json": models });
    const pi = world.start();
    await pi.prompt("/goal go");
    await expect.poll(() => hostsOf(world)).toHaveLength(1);
    await untilIdle(hostsOf(world)[0].pid);
    expect(world.model.requests).toHaveLength(1);
    expect(world.read("../keys")).not.toContain("depth 1");
    reply.open();
    await pi.settled();
    await expect.poll(() => hostsOf(world)).toEqual([]);
  });

  test("at the next run of a session that has delegated", async () => {
    const world = await createWorld({ child: ok });
    const first = world.start();
    await first.run("/subagents spawn scout go");
    await first.quit();
    await expect.poll(() => hostsOf(world)).toEqual([]);
    await world.start({ args: ["-c"] }).run("hello");
    await expect.poll(() => hostsOf(world)).toHaveLength(1);
  });

  test("while /subagents is being typed", async () => {
    const world = await createWorld({ child: ok });
    const terminal = world.terminal();
    await terminal.shows("% left");
    for (const key of "/subagents spawn sc") terminal.press(key);
    await expect.poll(() => hostsOf(world)).toHaveLength(1);
  });
});
