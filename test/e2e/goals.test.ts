import { describe, expect, test } from "vitest";
import { processesOf } from "../support/processes.ts";
import {
  bash,
  call,
  complete,
  fail,
  gate,
  hang,
  occurrences,
  ok,
  say,
  spawn,
  steps,
} from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

const goalOf = async (pi) => (await pi.state()).goal;
const work = ({ step }) => bash(`echo ${step}`);
/** Progress on every turn, and no end. */
const endless = (request) => (request.step % 2 === 0 ? work(request) : say("More to do."));
const blocked = (evidence) => call("goal_update", { status: "blocked", evidence });

describe("the command", () => {
  test("bad input names its cause and leaves the current goal untouched", async () => {
    const world = await createWorld({ child: ok, parent: hang });
    const pi = world.start();
    await pi.prompt("/goal clear the cache");
    const cases = {
      "--max-cots 5 go": /--max-cots is not an option/,
      "--max-cost lots go": /dollars.*"lots"/,
      "--max-time 8 go": /with its unit/,
      "--max-turns 0 go": /above zero/,
      '--verify "npm test go': /closed quotes/,
      "--max-turns 5": /objective is empty/,
      "pause --review": /takes no options/,
      [`--replace ${"x".repeat(300_000)}`]: /limit is 200000/,
    };
    for (const [args, cause] of Object.entries(cases)) {
      expect(await pi.json("/goal", args)).toMatchObject({
        ok: false,
        message: expect.stringMatching(cause),
        state: { goal: { objective: "clear the cache", status: "active" } },
      });
    }
    expect((await world.start({ args: ["--no-session"] }).json("/goal", "go")).code).toBe("unsaved_session");
    expect((await world.start({ args: ["--model", "free"] }).json("/goal", "--max-cost 1 go")).message).toMatch(
      /--max-tokens/,
    );
    expect((await world.start({ args: ["--tools", "read"] }).json("/goal", "go")).code).toBe("no_goal_tool");
  });

  test("a pasted 50 KB objective is kept word for word, and every request extends the one before", async () => {
    const objective = `Fix "this" and 'that' $1 --max-cost\n\n${"  - a line with \\ and `ticks`\n".repeat(1700)}end`;
    const world = await createWorld({
      parent: steps(work, say("more"), spawn({ task: "a" }), say("waiting"), work, complete(), say("bye")),
      child: () => say("done", { streamMs: 300 }),
    });
    const pi = world.start();
    await pi.prompt(`/goal\n${objective}`);
    await world.model.request(({ step }) => step === 6);
    expect((await goalOf(pi)).objective).toBe(objective);
    const requests = world.model.parentRequests();
    for (const [index, request] of requests.entries()) {
      expect(occurrences(request, objective)).toBe(1);
      const { messages, tools } = (requests[index - 1] ?? request).body;
      expect([request.body.messages.slice(0, messages.length), request.body.tools]).toEqual([messages, tools]);
    }
    expect(requests[2].last.length).toBeLessThan(120);
  });

  test("replacing unfinished work asks first, unless --replace", async () => {
    const answers = [false, true];
    const world = await createWorld({ parent: hang });
    const pi = world.start({ onDialog: () => ({ confirmed: answers.shift() }) });
    await pi.prompt("/goal first");
    await world.model.request(() => true);
    expect((await pi.json("/goal", "second")).state.goal.objective).toBe("first");
    await pi.prompt("/goal third");
    await world.model.request(({ last }) => last.includes("third"));
    await pi.prompt("/goal --replace fourth");
    await world.model.request(({ last }) => last.includes("fourth"));
    expect(await goalOf(pi)).toMatchObject({ objective: "fourth", status: "active" });
    expect(pi.dialogs()).toHaveLength(2);
  });

  test("edit changes the objective, inline or in a dialog, and reactivates", async () => {
    const world = await createWorld();
    const pi = world.start({ onDialog: ({ prefill }) => ({ value: `${prefill} and more` }) });
    await pi.run("/goal first");
    await pi.run("/goal edit -- second");
    await pi.run("/goal edit");
    expect(world.model.requests.at(-3).last).toContain("<objective>\nsecond and more\n");
    expect(await pi.command("/goal")).toMatch(
      /Goal: paused\n {2}second and more\n {2}Reason: Stalled.*\n {2}Spent: 9 turns/,
    );
    expect((await pi.json("/goal", "clear")).state.goal).toBeNull();
  });
});

describe("verification", () => {
  test("a failing check refuses completion and shows why; a passing one completes", async () => {
    const world = await createWorld({ parent: steps(complete(), bash("touch fixed"), complete(), say("bye")) });
    const pi = world.start();
    await pi.run('/goal --verify "test -e fixed || { echo \\"not fixed yet\\"; exit 7; }" fix it');
    expect(world.model.requests[1].last).toMatch(/exited with status 7.*not fixed yet/s);
    expect((await goalOf(pi)).status).toBe("complete");
  });

  test("a check that floods and hangs is bounded", async () => {
    const world = await createWorld({
      weft: { goal: { verifyTimeoutMs: 1000 } },
      parent: steps(complete(), say("oh")),
    });
    await world.start().prompt("/goal --verify yes go");
    const { last } = await world.model.request(({ step }) => step === 1);
    expect(last).toMatch(/timed out after 1s/);
    expect(last.length).toBeLessThan(9000);
  });

  test("Escape ends a running check and pauses", async () => {
    const world = await createWorld({ parent: () => complete() });
    const pi = world.start();
    await pi.prompt('/goal --verify "touch f; sleep 600" go');
    await expect.poll(() => world.exists("f")).toBe(true);
    expect((await goalOf(pi)).phase).toBe("verifying");
    await pi.send("abort");
    expect((await goalOf(pi)).status).toBe("paused");
    await expect.poll(() => processesOf(world)).toHaveLength(1);
  });

  test("completion is refused while a thread runs", async () => {
    const world = await createWorld({
      parent: steps(spawn({ task: "a", name: "slow" }), complete(), say("waiting")),
      child: hang,
    });
    const pi = world.start();
    await pi.run("/goal go");
    expect(pi.toolResults("goal_update")).toMatchObject([
      { isError: true, text: expect.stringMatching(/still running: slow/) },
    ]);
  });
});

describe("limits", () => {
  test("the time limit ends a turn whose tool never returns", async () => {
    const world = await createWorld({ weft: { threads: { stopGraceMs: 200 } }, parent: () => bash("sleep 600") });
    expect(await world.print(["-p", "/goal --max-time 1s go"])).toMatchObject({
      status: 3,
      stderr: expect.stringMatching(/time limit.*aborted/),
    });
  });

  test("a spent budget buys no compaction, and the user's queued message is ordinary chat afterwards", async () => {
    const first = gate();
    const world = await createWorld({
      settings: { defaultModel: "small", compaction: { keepRecentTokens: 1 } },
      parent: steps(
        first.reply({ ...bash("true"), usage: { input: 71_000 } }),
        say("Wrapped up."),
        bash("touch asked-for"),
        say("ok"),
      ),
    });
    const pi = world.start();
    await pi.prompt("/goal --max-tokens 1k go");
    await world.model.request(() => true);
    await pi.send("follow_up", { message: "then do this" });
    first.open();
    await pi.settled();
    expect([world.model.requests.some(({ isSummary }) => isSummary), world.exists("asked-for")]).toEqual([false, true]);
  });

  test.each([
    ["--max-tokens 300", /token limit/, 4],
    ["--max-cost 0.002", /cost limit/, 3],
  ])(
    "%s is checked after every response: one wrap-up request, whose tools do not run",
    async (limit, reason, requests) => {
      const world = await createWorld({ parent: ({ step }) => bash(`touch f${step}`) });
      const pi = world.start();
      await pi.run(`/goal ${limit} go`);
      expect(world.model.requests).toHaveLength(requests);
      expect(world.model.requests.at(-1).last).toMatch(/limit is spent/);
      expect(world.exists(`f${requests - 1}`)).toBe(false);
      expect(await goalOf(pi)).toMatchObject({
        status: "paused",
        reason: expect.stringMatching(reason),
        usage: { tokens: world.model.tokens },
      });
    },
  );

  test("a spent limit refuses a resume; raising it changes that option only", async () => {
    const world = await createWorld({ parent: endless });
    const pi = world.start();
    await pi.run("/goal --max-turns 2 --max-time 1h30m go");
    expect((await pi.json("/goal", "resume")).code).toBe("limit_spent");
    await pi.run("/goal resume --max-turns 4");
    expect(await goalOf(pi)).toMatchObject({ status: "paused", turns: 4, limits: { turns: 4, timeMs: 5_400_000 } });
  });

  test.each([
    ["--max-tokens 1k", (request) => bash(`echo ${request.step}`)],
    ["--max-time 2s", hang],
  ])("%s covers threads, and stops them while the goal waits", async (limit, child) => {
    const world = await createWorld({ parent: steps(spawn({ agent: "worker", task: "a" }), say("ok")), child });
    const pi = world.start();
    await pi.prompt(`/goal ${limit} go`);
    await Promise.all([pi.event("goal.paused"), pi.event("thread.stopped")]);
    expect(world.model.parentRequests()).toHaveLength(3);
    expect(world.model.tokens).toBeLessThan(1400);
  });

  test("neither a restart, a rewind nor a fork refunds the budget, and earlier chat does not count", async () => {
    const world = await createWorld({
      parent: (request) => (request.last.includes("chat") ? say("hi") : endless(request)),
    });
    const first = world.start();
    await first.run("chat before");
    await first.run("/goal --max-turns 3 go");
    const { usage, turns } = await goalOf(first);
    expect(usage.tokens).toBe(world.model.tokens - 110);
    await first.quit();
    const pi = world.start({ args: ["-c"] });
    const spent = { status: "paused", turns, usage: { tokens: usage.tokens } };
    expect(await goalOf(pi)).toMatchObject(spent);
    const { entries } = await pi.send("get_entries");
    await pi.prompt(`/do-tree ${entries.filter(({ message }) => message?.role === "assistant")[1].id}`);
    expect(await goalOf(pi)).toMatchObject(spent);
    await pi.send("clone");
    await pi.send("clone");
    await pi.prompt("/do-reload");
    expect(await goalOf(pi)).toMatchObject(spent);
    expect((await pi.json("/goal", "resume")).code).toBe("limit_spent");
  });
});

describe("stalls and blockers", () => {
  test("spawning the same failing thread for ever is a stall", async () => {
    const world = await createWorld({
      parent: ({ body }) => (body.messages.at(-1).role === "tool" ? say("waiting") : spawn({ task: "a" })),
      child: () => say(" ", { streamMs: 50 }),
    });
    const pi = world.start();
    await pi.prompt("/goal go");
    expect((await pi.event("goal.paused")).cause).toBe("stall");
  });

  test("a status read after each of many reports is no stall", async () => {
    const list = { name: "subagent", args: { action: "list" } };
    const world = await createWorld({
      child: ok,
      parent: ({ step }) =>
        step >= 69
          ? complete()
          : [spawn({ task: `part ${step}`, wait: true }), { calls: [list] }, { calls: [list] }][step % 3],
    });
    const pi = world.start();
    await pi.run("/goal go");
    expect((await goalOf(pi)).status).toBe("complete");
  });

  test.each([
    ["--review", ({ step }) => (step % 2 ? say("hm") : complete(`Try ${step}.`)), 6],
    ["--verify false", ({ step }) => complete(`Try ${step}.`), 7],
  ])("with %s, a claim in new words is no progress", async (option, parent, requests) => {
    const world = await createWorld({ parent, child: () => say("VERDICT: REJECT") });
    const pi = world.start();
    await pi.run(`/goal ${option} go`);
    expect([(await goalOf(pi)).status, world.model.parentRequests().length]).toEqual(["paused", requests]);
  });

  test.each([
    ["prose", () => say("Thinking about it."), 3],
    ["status reads", ({ step }) => (step % 2 ? say("hm") : spawn({ action: "list" })), 6],
    ["failed calls", ({ step }) => (step % 2 ? say("hm") : call("read", { path: `missing${step}` })), 6],
    ["the same call each turn, whatever it prints,", ({ step }) => (step % 2 ? say("hm") : bash("date +%N")), 8],
    ["one endless turn of different failing calls", ({ step }) => call("read", { path: `missing${step}` }), 20],
    ["one endless turn of identical calls", () => bash("date +%N"), 7],
    ["a blocker on every other turn", ({ step }) => (step % 2 ? say("hm") : blocked("No key.")), 4],
    ["a short wait each turn", () => call("goal_update", { status: "waiting", evidence: "CI", seconds: 0.01 }), 3],
    [
      "writing the same two states in turn",
      ({ step }) => (step % 2 ? say("hm") : bash("test -e f && rm f || touch f")),
      8,
    ],
  ])("%s is no progress, and pauses the goal", async (_name, parent, requests) => {
    const world = await createWorld({ child: ok, parent });
    const pi = world.start();
    await pi.run("/goal go");
    expect((await pi.event("goal.paused")).reason).toMatch(/Stalled/);
    expect(world.model.requests).toHaveLength(requests);
    const warned = world.model.requests.filter(({ last }) => /no progress.*status waiting/s.test(last));
    expect(warned).toHaveLength(1);
  });

  test("the same call is progress for as long as it changes the files", async () => {
    const world = await createWorld({
      parent: ({ step }) => (step < 18 ? [bash("echo x >> f"), say("hm")][step < 9 ? 0 : step % 2] : complete()),
    });
    expect((await world.print(["-p", "/goal go"])).status).toBe(0);
  });

  test("a blocker in any words costs three requests, wins over a stall, and starts afresh when a file changes", async () => {
    const beside = (command) => ({ calls: [...bash(command).calls, ...blocked("Still.").calls] });
    const world = await createWorld({
      parent: steps(
        say("hm"),
        blocked("A."),
        blocked("B."),
        beside("touch f"),
        beside("true"),
        blocked("No password."),
      ),
    });
    const pi = world.start();
    await pi.run("/goal go");
    expect(world.model.requests).toHaveLength(6);
    expect(await goalOf(pi)).toMatchObject({ status: "blocked", reason: "No password." });
  });

  test("a model that goes on calling tools after the end gets one more request, not more", async () => {
    const world = await createWorld({ parent: steps(complete(), call("no_such_tool", {})) });
    await world.start().run("/goal go");
    expect(world.model.requests).toHaveLength(2);
  });
});

describe("errors and stops", () => {
  test("another extension's dialog that nobody answers pauses the goal", async () => {
    const world = await createWorld({ weft: { goal: { dialogTimeoutMs: 100 } }, parent: () => call("deploy", {}) });
    const pi = world.start({ also: [fixture("asking-tool.ts")] });
    await pi.prompt("/goal go");
    expect((await pi.event("goal.paused")).reason).toMatch(/Nobody answered.*Deploy/);
  });

  test("a rate limit backs off for the stated time, then the goal goes on", async () => {
    const limit = fail(429, "rate limit", { "retry-after": "1" });
    const replies = [limit, limit, complete(), say("bye")];
    const world = await createWorld({ parent: () => replies.shift() });
    const pi = world.start();
    await pi.run("/goal go");
    expect(await goalOf(pi)).toMatchObject({ status: "active", phase: "backingOff", retryAt: expect.any(Number) });
    await pi.event("goal.completed");
    expect(world.model.requests[2].at - world.model.requests[1].at).toBeGreaterThan(990);
  });

  test("an outage backs off ten seconds, which a pause ends", async () => {
    const world = await createWorld({ parent: () => fail(503, "overloaded") });
    const pi = world.start();
    await pi.run("/goal go");
    const { at, until } = await pi.event("goal.backed_off");
    expect(until - at).toBe(10_000);
    expect((await pi.json("/goal", "pause")).state.goal).toMatchObject({ status: "paused", retryAt: null });
  });

  test.each([
    [401, "invalid api key"],
    [429, "insufficient_quota: check your billing"],
  ])("a %i (%s) pauses with the provider's words", async (status, message) => {
    const world = await createWorld({ parent: () => fail(status, message) });
    const pi = world.start();
    await pi.run("/goal go");
    expect(await goalOf(pi)).toMatchObject({ status: "paused", reason: expect.stringContaining(message) });
  });

  test("the model can pause for a user who asks in chat", async () => {
    const reply = gate();
    const world = await createWorld({
      parent: steps(
        reply.reply(bash("true")),
        call("goal_update", { status: "paused", evidence: "The user said stop." }),
        say("ok"),
      ),
    });
    const pi = world.start();
    await pi.prompt("/goal go");
    await world.model.request(() => true);
    await pi.prompt("stop please");
    reply.open();
    await pi.settled();
    expect(await goalOf(pi)).toMatchObject({ status: "paused", reason: "The user said stop." });
  });

  test("a pause stops the goal's threads without waking anyone, and a resume brings them back, chains included", async () => {
    const world = await createWorld({
      parent: steps(
        spawn({ chain: [{ task: "one" }, { task: "two {previous}" }] }),
        say("waiting"),
        say("waiting"),
        complete(),
        say("bye"),
      ),
      child: () => (world.model.childRequests().length === 1 ? hang() : say("result", { streamMs: 200 })),
    });
    const pi = world.start();
    await pi.run("/goal go");
    await world.model.request(({ isChild }) => isChild);
    await pi.prompt("/goal pause");
    await expect.poll(() => pi.events("thread.stopped")).toHaveLength(2);
    expect(world.model.parentRequests()).toHaveLength(2);
    await pi.prompt("/goal resume");
    await pi.event("goal.completed");
    expect(world.model.childRequests().at(-1).last).toBe("two result");
  });

  test("a question that nobody answers during a goal expires, and is no yes", async () => {
    const world = await createWorld({
      child: ok,
      weft: { goal: { dialogTimeoutMs: 100 } },
      parent: steps(
        call("question", { question: "Delete?", options: [{ label: "Yes" }] }),
        spawn({ task: "a", model: "dear" }),
        complete(),
        say("bye"),
      ),
    });
    const pi = world.start();
    await pi.run("/goal go");
    expect(pi.toolResults("question")[0].details).toEqual({ status: "unanswered" });
    expect(pi.toolResults("subagent")[0].text).toMatch(/has not agreed/);
  });
});

describe("restoring", () => {
  test("a resume gives a turn to a goal that is active but idle", async () => {
    const world = await createWorld({ parent: steps(spawn({ task: "a" }), say("waiting")), child: hang });
    const pi = world.start();
    await pi.run("/goal go");
    await pi.run("/goal resume");
    expect(world.model.parentRequests()[2].last).toMatch(/resumed the goal.*threads are open/s);
  });

  test("after a reload an active goal goes on; after a crash it is paused and spends nothing", async () => {
    const reply = gate();
    const world = await createWorld({
      parent: steps(spawn({ task: "a" }), say("waiting"), hang),
      child: reply.reply(say("the-news")),
    });
    const first = world.start();
    await first.run("/goal go");
    await first.prompt("/do-reload");
    expect(await goalOf(first)).toMatchObject({ status: "active", phase: "waiting" });
    reply.open();
    expect((await world.model.request(({ step }) => step === 2)).tools).toContain("goal_update");
    await first.kill();
    const second = world.start({ args: ["-c"] });
    expect(await goalOf(second)).toMatchObject({ status: "paused", reason: "The session was reopened." });
    expect(await goalOf(world.start())).toBeNull();
    expect(world.model.parentRequests()).toHaveLength(3);
  });
});

describe("compaction", () => {
  const objective = "Keep the exact objective.";
  const big = (reply, input) => ({ ...reply, text: "Some words. ".repeat(200), usage: { input } });

  test.each([
    ["Weft's, at 30% left", 71_000, {}],
    ["Pi's own", 95_000, { compaction: { percentLeft: 0 } }],
  ])(
    "%s runs inside a tool loop, aborts nothing, and the objective and threads are restated",
    async (_name, tokens, weft) => {
      const replies = [
        spawn({ task: "long job", name: "slow" }),
        big(bash("echo 1"), 100),
        big(bash("echo 2"), tokens),
        say("waiting"),
      ];
      const world = await createWorld({
        weft,
        settings: { defaultModel: "small", compaction: { keepRecentTokens: 300 } },
        parent: ({ isSummary }) => (isSummary ? say("The summary.") : replies.shift()),
        child: hang,
      });
      const pi = world.start();
      await pi.run(`/goal ${objective}`);
      const after = world.model.parentRequests().at(-1);
      expect(after.first).toContain("The summary.");
      expect(occurrences(after, objective)).toBe(1);
      expect(after.last).toMatch(/slow \(\w+\): long job/);
      expect(await pi.state()).toMatchObject({
        goal: { phase: "waiting", usage: { tokens: world.model.tokens } },
        threads: [{ status: "active" }],
      });
      expect(replies).toEqual([]);
    },
  );

  test("it works without a goal too, and not before 30% is left", async () => {
    const replies = [big(bash("echo 1"), 69_000), big(bash("echo 2"), 71_000), say("done")];
    const world = await createWorld({
      settings: { defaultModel: "small", compaction: { keepRecentTokens: 300 } },
      parent: ({ isSummary }) => (isSummary ? say("The summary.") : replies.shift()),
    });
    await world.start().run("go");
    expect(world.model.requests.map(({ isSummary }) => isSummary)).toEqual([false, false, true, false]);
  });

  test("a manual compaction in mid-turn is no Escape: threads stay, and the goal goes on exactly once", async () => {
    const replies = [() => spawn({ task: "a" }), () => big(bash("echo 1"), 100), hang, () => say("waiting")];
    const world = await createWorld({
      settings: { compaction: { keepRecentTokens: 300 } },
      parent: ({ isSummary }) => (isSummary ? say("The summary.") : replies.shift()()),
      child: hang,
    });
    const pi = world.start();
    await pi.prompt(`/goal ${objective}`);
    await world.model.request(({ isChild, step }) => !isChild && step === 2);
    await pi.send("compact");
    const next = await world.model.request(({ first, isSummary }) => !isSummary && first.includes("The summary."));
    expect(occurrences(next, objective)).toBe(1);
    await pi.event("goal.slept");
    expect(await pi.state()).toMatchObject({ goal: { status: "active" }, threads: [{ status: "active" }] });
    expect(replies).toEqual([]);
  });
});

describe("headless", () => {
  test("an objective below the command starts a goal, and later prompts hide neither its status nor their answers", async () => {
    const world = await createWorld();
    expect(await world.print(["-p", "/goal\nFix it", "/weft log"])).toMatchObject({
      status: 3,
      stdout: expect.stringContaining("Goal started: Fix it"),
    });
    expect((await world.print(["-p", "/goal", "hello"])).stdout).toMatch(/no goal.*\nok\n$/s);
  });

  test.each([
    ["complete", steps(spawn({ task: "a" }), say("waiting"), complete(), say("All finished.")), 0],
    ["paused", () => fail(401, "invalid api key"), 1],
    ["blocked", () => blocked("No key."), 2],
    ["paused", () => bash("echo same"), 3],
  ])("pi -p stays until the goal is %s, and says so in its exit status", async (state, parent, status) => {
    const world = await createWorld({ parent, child: () => say("done", { streamMs: 200 }) });
    expect(await world.print(["-p", "/goal go"])).toMatchObject({
      status,
      stderr: expect.stringContaining(`Goal: ${state}`),
      stdout: status ? expect.any(String) : "All finished.\n",
    });
    const { stdout } = await world.print(["-c", "-p", "/weft state"]);
    expect(JSON.parse(stdout).goal.status).toBe(state);
  });

  test("pi -c -p '/goal resume' works from cron, and --json gives one object", async () => {
    const world = await createWorld({ parent: steps(say("a"), say("b"), say("c"), complete(), say("bye")) });
    expect((await world.print(["-p", "/goal go"])).status).toBe(3);
    const { status, stdout } = await world.print(["-c", "-p", "/goal --json resume"]);
    expect([status, JSON.parse(stdout)]).toMatchObject([
      0,
      { ok: true, code: "complete", state: { goal: { status: "complete" } } },
    ]);
    expect((await world.print(["-c", "-p", "/goal resume"])).status).toBe(0);
    expect((await world.print(["-p", "/goal --max-turns x go"])).status).toBe(1);
  });
});

test("/weft log tells what happened, and ends on where things stand and what to do next", async () => {
  const world = await createWorld({
    files: { "a.test.js": "one\n" },
    parent: steps(
      spawn({ agent: "worker", task: "write it", wait: true }),
      bash("echo x > own.txt; rm a.test.js"),
      call("goal_update", { status: "working", evidence: "- [x] first\n- [ ] second" }),
      complete(),
      bash("true"),
      say("The second part is left."),
    ),
    child: steps(call("write", { path: "made.txt", content: "x" }), say("Wrote it.")),
  });
  const pi = world.start();
  await pi.run('/goal --max-tokens 700 --verify "echo 1 test failed; false" make it');
  const requests = world.model.requests.length;
  const [story, ending] = (await pi.command("/weft log")).split("Goal: paused");
  expect(story).toMatch(
    /Goal started: make it.*worker spawned.*worker done: Wrote it.*Completion refused.*Goal paused.*worker +done +\$0.0022 +220 tokens +wrote made.txt/s,
  );
  expect(ending.replace(/\d+s active/, "…")).toMatchInlineSnapshot(`
    "
      make it
      Checklist: 1/2, next: second
      Reason: The token limit is spent (770 of 700). Raise it with /goal resume --max-tokens <amount>.
      Spent: 1 turn · … · 880 of 700 tokens · $0.0088
      Check: echo 1 test failed; false

    Notes
      - [x] first
      - [ ] second

    The model's last words
      The second part is left.

    Changed: 3 files, +2 -1
      a.test.js  +0 -1, deleted
      made.txt   +1 -0, added
      own.txt    +1 -0, added

    Check
      ✗ \`echo 1 test failed; false\` exited with status 1. 1 test failed
      Edits to the check: a.test.js (deleted)

    Cost: $0.0088
      $0.0066 by the parent, $0.0022 by threads

    Next
      Raise the limit to go on, as in /goal resume --max-tokens 1.8k"
  `);
  expect(world.model.requests).toHaveLength(requests);
});
