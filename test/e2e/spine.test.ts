import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { hostsOf, processesOf } from "../support/processes.ts";
import { bash, call, complete, gate, hang, occurrences, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const threeScouts = spawn({ tasks: ["A", "B", "C"].map((task) => ({ agent: "scout", task })) });

test("a goal outlasts prose and ends on its tool", async () => {
  const world = await createWorld({
    parent: steps(say("All done!"), say("Really done."), complete("Checked."), say("Bye.")),
  });
  const pi = world.start();
  await pi.run("/goal tidy up");
  expect((await pi.state()).goal).toMatchObject({
    status: "complete",
    objective: "tidy up",
    evidence: "Checked.",
    turns: 3,
  });
  expect(world.model.requests[1].last).toMatch(/automatic/);
  await pi.run("thanks");
  expect(new Set(world.model.requests.map(({ tools }) => tools.join())).size).toBe(1);
  expect(pi.errors()).toEqual([]);
});

test("a goal is on disk before its first request", async () => {
  const world = await createWorld({ parent: hang });
  const pi = world.start();
  const file = await pi.sessionFile();
  await pi.prompt("/goal tidy up");
  await world.model.request(() => true);
  expect(readFileSync(file, "utf8")).toContain('"goal.started"');
});

test("a goal makes no request while its threads work, then wakes once", async () => {
  const children = gate();
  const world = await createWorld({
    parent: steps(threeScouts, say("Waiting."), complete(), say("Bye.")),
    child: ({ first }) => children.reply(say(`found-${first}`))(),
  });
  const pi = world.start();
  await pi.run("/goal survey");
  await expect.poll(() => world.model.childRequests()).toHaveLength(3);
  expect((await pi.state()).goal).toMatchObject({ status: "active", phase: "waiting" });
  expect(world.model.parentRequests()).toHaveLength(2);
  expect(world.model.childRequests()[0].tools).toEqual(["read", "grep", "find", "ls", "git_read", "ask_parent"]);
  const from = pi.records.length;
  children.open();
  await pi.settled(from);
  expect(world.model.parentRequests()).toHaveLength(4);
  expect(world.model.parentRequests()[2].last).toMatch(/(found-[ABC].*){3}/s);
  expect((await pi.state()).goal.status).toBe("complete");
});

test("a paused goal stays paused across a restart", async () => {
  const world = await createWorld({ parent: hang });
  const first = world.start();
  await first.prompt("/goal tidy up");
  await world.model.request(() => true);
  await first.run("/goal pause");
  await first.quit();
  const second = world.start({ args: ["-c"] });
  expect((await second.state()).goal).toMatchObject({ status: "paused", reason: "Paused by the user." });
  await second.quit();
  expect(world.model.requests).toHaveLength(1);
});

test("three reports arrive once each, also after a restart", async () => {
  const world = await createWorld({
    parent: steps(threeScouts, say("ok")),
    child: ({ first }) => say(`found-${first}`),
  });
  const first = world.start();
  await first.prompt("survey");
  await world.model.request(({ last }) => last.includes("found-"));
  await first.quit();
  const second = world.start({ args: ["-c"] });
  await second.run("anything new?");
  const request = world.model.requests.at(-1);
  expect(["A", "B", "C"].map((task) => occurrences(request, `found-${task}`))).toEqual([1, 1, 1]);
});

test("a chain hands each report on as text, and a failed step stops the rest", async () => {
  const chain = ["one", "two: {previous}", "three", "four"].map((task) => ({ task }));
  const world = await createWorld({
    parent: steps(spawn({ chain, wait: true }), say("ok")),
    child: ({ first }) => say({ one: "costs $& and {previous}", three: "" }[first] ?? "fine"),
  });
  const pi = world.start();
  await pi.run("go");
  expect(world.model.childRequests().map(({ first }) => first)).toEqual([
    "one",
    "two: costs $& and {previous}",
    "three",
  ]);
  expect((await pi.state()).threads.map(({ status }) => status)).toEqual(["done", "done", "failed", "stopped"]);
});

test("children use real tools, and list, inspect and collect show their work", async () => {
  const calls = [
    { action: "list" },
    { action: "inspect", threadId: "SCOUT" },
    { action: "collect", threadId: "scout" },
  ];
  const world = await createWorld({
    files: { "a.txt": "the-content", "AGENTS.md": "Project rule 7." },
    parent: steps(
      spawn({ agent: "scout", task: "read a.txt", wait: true }),
      ...calls.map((args) => spawn(args)),
      say("ok"),
    ),
    child: steps(call("read", { path: "a.txt" }), ({ last }) => say(`It says ${last}`)),
  });
  const pi = world.start();
  await pi.run("go");
  const [spawned, listed, inspected, collected] = pi.toolResults("subagent").map(({ text }) => text);
  expect(spawned).toContain("It says the-content");
  expect(listed).toMatch(/Active \(0\)\nDone \(1\)\n {2}scout \(\w{8}\): done/);
  expect(inspected).toMatch(
    /Task: read a.txt.*Model: scripted\/main.*Recent calls: read a.txt.*Transcript: .*It says/s,
  );
  expect(collected).toContain("It says the-content");
  expect(world.model.childRequests()[0].system).toContain("Project rule 7.");
});

test("somebody who never delegates never gets a host", async () => {
  const world = await createWorld({ child: ok, parent: steps(bash("true"), say("ok")) });
  await world.start().run("go");
  expect(hostsOf(world)).toEqual([]);
});

test("a host starts while the model is still writing its call, and sends no request of its own", async () => {
  const world = await createWorld({
    child: ok,
    parent: steps(spawn({ task: "A", wait: true }, { streamMs: 3000 }), say("ok")),
  });
  const pi = world.start();
  await pi.prompt("go");
  await expect.poll(() => hostsOf(world)).toHaveLength(1);
  expect(pi.events()).toEqual([]);
  await pi.settled();
  expect(world.model.childRequests()).toHaveLength(1);
  expect(world.model.parentRequests()).toHaveLength(2);
});

test("when the parent is killed, its children and their shell commands are gone within 12 s", async () => {
  const world = await createWorld({
    child: steps(bash("sleep 600 >/dev/null 2>&1 &"), bash("touch running; sleep 601")),
  });
  const pi = world.start();
  await pi.prompt("/subagents spawn worker go");
  await expect.poll(() => world.exists("running")).toBe(true);
  await pi.kill();
  await expect.poll(() => processesOf(world), { timeout: 12_000 }).toEqual([]);
});
