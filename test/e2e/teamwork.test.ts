import { describe, expect, test } from "vitest";
import { bash, call, complete, fail, occurrences, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld } from "../support/world.ts";

const asker = steps(call("ask_parent", { question: "Tabs or spaces?" }), ({ last }) => say(`Heard: ${last}`));
const answer = spawn({ action: "steer", threadId: "asker", message: "Spaces." });

describe("ask_parent", () => {
  test("a question ends a wait at once, and the answer comes by steer", async () => {
    const world = await createWorld({
      parent: steps(spawn({ task: "go", name: "asker", wait: true }), answer, spawn({ action: "wait" }), say("ok")),
      child: asker,
    });
    const pi = world.start();
    await pi.run("go");
    expect(pi.toolResults("subagent")[0].text).toContain("Tabs or spaces?");
    expect(world.model.requests.at(-1).text).toMatch(/Heard:.*Spaces\./s);
    expect(world.model.childRequests()).toHaveLength(2);
  });

  test("it wakes a sleeping goal; ignored, it is repeated once, and then the child decides", async () => {
    const world = await createWorld({
      parent: ({ step, last }) =>
        step === 0 ? spawn({ task: "go", name: "asker" }) : last.includes("Heard") ? complete() : say("hm"),
      child: asker,
    });
    const pi = world.start();
    await pi.prompt("/goal go");
    await pi.event("goal.completed");
    const last = world.model.parentRequests().at(-1);
    expect([occurrences(last, "Tabs or spaces?"), occurrences(last, "Decide for yourself")]).toEqual([2, 1]);
    expect(await pi.command("/weft log")).toContain("asker asks: Tabs or spaces?");
  });

  test("it cannot deadlock a print-mode run with a queue of writers", async () => {
    const world = await createWorld({
      parent: steps(spawn({ agent: "worker", tasks: ["a", "b"] }), ({ text }) =>
        say(`Reports: ${text.split("Heard").length - 1}`),
      ),
      child: asker,
    });
    expect(await world.print(["-p", "go"])).toMatchObject({ status: 0, stdout: "Reports: 2\n" });
  });

  test("it waits for the user in a chat, through a reload and a restart", async () => {
    const world = await createWorld({ child: asker });
    const first = world.start();
    await first.run("/subagents spawn scout go");
    await first.prompt("/do-reload");
    expect((await first.state()).threads[0]).toMatchObject({ status: "active", phase: "asking" });
    await first.kill();
    const second = world.start({ args: ["-c"] });
    await second.run("well?");
    expect(world.model.requests.at(-1).last).toMatch(/question is open.*Tabs or spaces/s);
    await second.prompt("/subagents steer scout Spaces.");
    expect((await second.event("thread.completed")).report.text).toContain("Spaces.");
  });
});

test("a forked child knows the conversation, and neither holds the goal nor takes it for its task", async () => {
  const world = await createWorld({
    child: ok,
    parent: steps(
      say("Noted."),
      bash("echo tool-fact"),
      spawn({ task: "the small task", context: "fork", wait: true }),
      complete(),
      say("bye"),
    ),
  });
  const pi = world.start();
  await pi.run("The password is swordfish.");
  await pi.run("/goal deploy to production");
  const [child] = world.model.childRequests();
  expect(child.text).toMatch(/swordfish.*tool-fact.*the small task$/s);
  expect(JSON.stringify(child.body)).not.toMatch(/deploy to production|goal_update/);
  expect((await pi.state()).goal).toMatchObject({ status: "complete", usage: { tokens: 440 } });
});

describe("--review", () => {
  test("the longest objective can be reviewed", async () => {
    const world = await createWorld({ parent: steps(complete(), say("bye")), child: () => say("VERDICT: APPROVE") });
    const pi = world.start();
    await pi.run(`/goal --review ${"x".repeat(200_000)}`);
    expect((await pi.state()).goal.status).toBe("complete");
  });

  test("a fresh reader gets objective, evidence and diff; its objections go back, and its cost counts", async () => {
    const verdicts = [say("b.txt is missing.\nVERDICT: REJECT"), say("Fine.\n**VERDICT: APPROVE**")];
    const world = await createWorld({
      git: true,
      parent: steps(
        bash("echo made-a > a.txt"),
        complete("Made both."),
        bash("echo made-b > b.txt"),
        complete("Now both."),
        say("bye"),
      ),
      child: () => verdicts.shift(),
    });
    world.write({ "earlier.txt": "the user's own" });
    const pi = world.start();
    await pi.run("/goal --review make a and b");
    const [first, second] = world.model.childRequests();
    expect(first.text).toMatch(/make a and b.*Made both\..*\+made-a/s);
    expect(first.text).not.toContain("earlier.txt");
    expect([second.step, second.tools]).toEqual([0, ["read", "grep", "find", "ls", "git_read", "verdict"]]);
    expect(occurrences(world.model.requests.at(-1), "b.txt is missing")).toBe(1);
    expect((await pi.state()).goal).toMatchObject({ status: "complete", usage: { tokens: world.model.tokens - 110 } });
  });

  test.each([
    ["fails to run", fail(401, "invalid api key")],
    ["gives no verdict", say("I would not say VERDICT: APPROVE just yet.")],
  ])("a review that %s is no approval", async (_name, reply) => {
    const world = await createWorld({ parent: steps(complete(), say("hm")), child: () => reply });
    const pi = world.start();
    await pi.run("/goal --review go");
    expect(pi.toolResults("goal_update")[0].text).toMatch(/no approval/);
    expect((await pi.state()).goal.status).toBe("paused");
  });
});
