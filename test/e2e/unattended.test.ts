// What lets a goal be left alone: waits, what outlives a compaction, reviews of the check, and limits without holes.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { bash, call, complete, fail, gate, hang, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

const update = (status, more) => call("goal_update", { status, evidence: "CI", ...more });
const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
const verdict = (word, reasons) => call("verdict", { verdict: word, reasons });
const big = (reply, input) => ({ ...reply, text: "Some words. ".repeat(200), usage: { input } });
const SMALL = { defaultModel: "small", compaction: { keepRecentTokens: 300 } };

describe("waiting", () => {
  test("bad input gets its cause; a wait ends the turn beside other calls, outlives a reload and new options, and its output is redacted", async () => {
    const world = await createWorld({
      parent: steps(
        together(
          update("waiting", { seconds: -1 }),
          update("waiting", { seconds: 1e9 }),
          update("waiting", { until: "danger" }),
          update("working", { evidence: "x".repeat(4001) }),
        ),
        together(bash("true"), update("waiting", { until: "cat ready" }), bash("touch after")),
        update("waiting"),
        complete(),
        say("bye"),
      ),
    });
    const pi = world.start({ also: [fixture("no-danger.ts")] });
    await pi.run("/goal go");
    expect(world.model.requests[1].last).toMatch(/not -1.*at most 43200.*Too dangerous.*limit is 4000/s);
    await pi.prompt("/do-reload");
    await pi.prompt("/goal resume --max-turns 9");
    expect(await pi.command("/goal")).toMatch(/waiting, .* at most.*Waits for: CI \(until `cat ready`\)/s);
    expect([world.model.requests.length, world.exists("after")]).toEqual([2, true]);
    world.write({ ready: "the secret" });
    expect((await world.model.request(({ step }) => step === 2)).last).toMatch(
      /turn limit 9.*succeeded.*the \[redacted\]/s,
    );
    await pi.event("goal.wait_requested", ({ command }) => !command);
    await pi.prompt("It is green.");
    await pi.event("goal.completed");
  });

  test("a command that floods and hangs ends with the wait, and a model without a shell gets none", async () => {
    const world = await createWorld({
      parent: steps(update("waiting", { until: "yes", seconds: 0.1 }), complete(), say("bye")),
    });
    const results = await Promise.all(
      [[], ["--tools", "read,goal_update"]].map((args) => world.print([...args, "-p", "/goal go"])),
    );
    const [refused, flooded] = world.model.requests.filter(({ step }) => step === 1).map(({ last }) => last);
    expect(results.map(({ status }) => status)).toEqual([0, 0]);
    expect([refused, flooded.length < 3000 && flooded]).toEqual([
      expect.stringMatching(/no shell/),
      expect.stringMatching(/timed out/),
    ]);
  });
});

describe("after a compaction", () => {
  test("the parent has its notes, the user's words, the last check and its threads' tasks", async () => {
    const task = `Look at ${"this and that, ".repeat(40)}to the end.`;
    const spoken = gate();
    const replies = [
      spoken.reply(update("working", { evidence: "- [x] one\n- [ ] two" })),
      () => spawn({ task, name: "looker", wait: true }),
      () => complete(),
      () => big(bash("echo 1"), 100),
      () => big(bash("echo 2"), 71_000),
      hang,
    ];
    const world = await createWorld({
      child: ok,
      settings: SMALL,
      parent: ({ isSummary }) => (isSummary ? say("The summary.") : replies.shift()()),
    });
    const pi = world.start();
    await pi.prompt('/goal --verify "echo 3 are red; false" go');
    await world.model.request(() => true);
    await pi.prompt("Leave the docs alone.");
    spoken.open();
    const { last } = await world.model.request(({ first, isSummary }) => !isSummary && first.includes("The summary."));
    for (const text of ["- [x] one\n- [ ] two", "Leave the docs alone.", "3 are red", `, done): ${task}`])
      expect(last).toContain(text);
    expect(await pi.command("/goal")).toContain("Checklist: 1/2, next: two");
  });

  test("a child has its task and the parent's messages", async () => {
    const steered = gate();
    const replies = [
      steered.reply(call("ls", {})),
      () => big(call("ls", { path: "." }), 100),
      () => big(call("ls", { path: ".." }), 95_000),
    ];
    const world = await createWorld({
      settings: SMALL,
      parent: () => say("The summary."),
      child: () => replies.shift()?.() ?? say("Done."),
    });
    const pi = world.start();
    await pi.prompt("/subagents spawn scout Map the API, word for word.");
    await world.model.request(({ isChild }) => isChild);
    await pi.prompt("/subagents steer scout Skip v1.");
    steered.open();
    await pi.event("thread.completed");
    expect(world.model.childRequests().at(-1).text).toMatch(/The summary.*Map the API, word for word.*Skip v1/s);
  });
});

describe("the check", () => {
  const files = { "a.test.js": "assert(sum)\n" };

  test("deleting a test is reviewed, with what the user has said; unchanged files get two verdicts; the outcome lists it", async () => {
    const spoken = gate();
    const world = await createWorld({
      files,
      parent: steps(
        bash("rm a.test.js"),
        complete(),
        complete(),
        complete(),
        spoken.reply(bash("true")),
        complete(),
        say("bye"),
      ),
      child: ({ first }) =>
        first.includes("Drop that test.") ? verdict("approve", "Asked for.") : verdict("reject", "Restore a.test.js."),
    });
    const pi = world.start();
    await pi.prompt('/goal --verify "echo all green" go');
    expect((await world.model.request(({ step }) => step === 4)).last).toMatch(/rejected twice.*Restore a.test.js/s);
    await pi.prompt("Drop that test.");
    spoken.open();
    await pi.settled();
    const reviews = world.model.childRequests();
    expect(reviews).toHaveLength(3);
    expect(reviews[2].first).toMatch(/echo all green.*a.test.js \(deleted\).*Restore a.test.js.*-assert\(sum\)/s);
    expect(await pi.command("/goal")).toContain(
      "check passed, edits to the check: a.test.js (deleted), reviewer agreed",
    );
  });

  test("a job that deletes a test between two calls is reviewed too", async () => {
    const later = async () => {
      await pi.event("checkpoint.taken", ({ number }) => number === 1);
      world.write({ "../go": "" });
      await expect.poll(() => world.exists("a.test.js")).toBe(false);
      return complete();
    };
    const job = "touch b; (until [ -e ../go ]; do sleep 0.05; done; rm a.test.js) >/dev/null 2>&1 &";
    const world = await createWorld({
      files: { ...files, "dev.sh": job },
      parent: steps(bash("sh dev.sh"), later),
      child: hang,
    });
    const pi = world.start();
    await pi.prompt("/goal --verify true go");
    expect((await world.model.request(({ isChild }) => isChild)).first).toContain(
      "a.test.js (deleted, by the worker or",
    );
  });

  test("so is what the model does to a protected file in chat, and a second review that fails pauses with its cause", async () => {
    const world = await createWorld({
      files,
      parent: steps(update("paused"), say("ok"), bash("rm a.test.js"), say("ok"), complete(), complete(), say("oh")),
      child: () => fail(400, "no such parameter"),
    });
    const pi = world.start();
    for (const prompt of ["/goal --protect a.test.js go", "Carry on.", "/goal resume"]) await pi.run(prompt);
    expect(world.model.childRequests().map(({ first }) => first.includes("a.test.js (deleted"))).toEqual([true, true]);
    expect(pi.events("goal.paused").at(-1)).toMatchObject({
      cause: "error",
      reason: expect.stringContaining("no such parameter"),
    });
  });

  test("--protect refuses the claim before the check runs, and a glob that cannot work is refused at the start", async () => {
    const world = await createWorld({
      files: { ...files, ".env": "KEY=1" },
      parent: steps(
        bash("echo > a.test.js"),
        complete(),
        bash("echo 'assert(sum)' > a.test.js"),
        complete(),
        say("bye"),
      ),
    });
    const pi = world.start();
    for (const [glob, cause] of Object.entries({
      "a[": /brackets closed/,
      "../a": /inside the project/,
      ".env": /does not record/,
    }))
      expect((await pi.json("/goal", `--protect "${glob}" go`)).message).toMatch(cause);
    await pi.run('/goal --protect "*.test.js" --protect typo --verify "echo >> ../runs" go');
    expect(pi.toolResults("goal_update").map(({ text }) => text)).toEqual([
      expect.stringMatching(/Protected files have changed: a.test.js/),
      expect.stringMatching(/is complete/),
    ]);
    expect([world.read("../runs"), pi.notices()]).toEqual([
      "\n",
      expect.arrayContaining([expect.stringMatching(/No file matches --protect typo/)]),
    ]);
  });

  test("work in a nested repository is named as unseen, and is reviewed again only after more of it", async () => {
    const work = (text) => bash(`git init -q app; echo ${text} > app/main.js`);
    const world = await createWorld({
      parent: steps(work(1), complete(), complete(), complete(), work("done"), complete("Fixed."), say("bye")),
      child: ({ first }) => (first.includes("Fixed.") ? verdict("approve", "Good.") : verdict("reject", "Not yet.")),
    });
    const pi = world.start();
    await pi.run("/goal --review --verify true go");
    expect(pi.toolResults("goal_update").map(({ text }) => text)).toEqual(
      [/objects/, /objects/, /rejected twice/, /is complete/].map((text) => expect.stringMatching(text)),
    );
    expect(world.model.childRequests()[0].first).toMatch(/cannot show changes.*app\//);
    expect(await pi.command("/weft log")).toMatch(/app\/ was not watched.*app\/ were not watched.*files yourself/s);
  });

  test("without a record --protect is refused, and the outcome says what was not watched", async () => {
    const world = await createWorld({ weft: { goal: { checkpoints: false } }, parent: steps(complete(), say("bye")) });
    const { stderr } = await world.print(["-p", "/goal --protect a go", "/goal --verify true go"]);
    expect(stderr).toMatch(/--protect needs Weft's record.*edits to the check were not watched/s);
  });

  test("ten failures among a thousand passes are all shown, with a file of the whole", async () => {
    const lines = Array.from(
      { length: 1010 },
      (_none, n) => `${n % 101 === 0 ? "not " : ""}ok ${n} - handles an error of this kind`,
    );
    const world = await createWorld({ files: { out: lines.join("\n") }, parent: steps(complete(), hang) });
    await world.start().prompt('/goal --verify "cat out; false" go');
    const { last } = await world.model.request(({ step }) => step === 1);
    for (const line of lines.filter((one) => one.startsWith("not"))) expect(last).toContain(line);
    expect(world.read(/All of the output: (.*)/.exec(last)[1])).toBe(lines.join("\n"));
    expect(last).toContain("blocked is the honest answer");
  });
});

describe("limits", () => {
  test("goal.limits applies; a model without prices is refused for a thread, and a switch to one pauses the goal", async () => {
    const world = await createWorld({
      child: ok,
      weft: { goal: { limits: { cost: 0.5, turns: 7 } } },
      parent: steps(spawn({ task: "a", model: "free" }), update("waiting")),
    });
    const pi = world.start();
    await pi.run("/goal --max-turns 9 go");
    expect(world.model.requests[0].last).toContain("cost limit $0.50, or its turn limit 9");
    expect(world.model.requests[1].last).toMatch(/Scripted Free has no prices/);
    await pi.send("set_model", { provider: "scripted", modelId: "free" });
    expect((await pi.event("goal.paused")).reason).toMatch(/no prices/);
  });

  test("a mistake in goal.limits refuses goals", async () => {
    const world = await createWorld({ weft: { goal: { limits: { cost: "5" } } } });
    expect((await world.start().json("/goal", "go")).code).toBe("bad_settings");
  });

  test("while Pi is stopped its threads make no request, and no deadline is used up", async () => {
    const stopped = gate();
    const world = await createWorld({
      weft: { threads: { deadlineMs: 600_000 } },
      parent: steps(spawn({ task: "a" }), say("ok"), hang),
      child: steps(stopped.reply(call("ls", {})), say("Done.")),
    });
    const pi = world.start();
    await pi.run("/goal go");
    await world.model.request(({ isChild }) => isChild);
    process.kill(pi.pid, "SIGSTOP");
    stopped.open();
    // What is tested is that nothing happens in this time.
    await sleep(3500);
    const requests = world.model.childRequests().length;
    process.kill(pi.pid, "SIGCONT");
    await pi.event("thread.completed");
    const [{ at: start }, { ms }] = [pi.events("goal.started")[0], pi.events("thread.suspended")[0]];
    expect([requests, ms > 2000]).toEqual([1, true]);
    expect((await pi.state()).goal.usage.timeMs).toBeLessThan(Date.now() - start - 2000);
  });

  test("an older thread's report does not restart a goal that has stopped", async () => {
    const late = gate();
    const world = await createWorld({ child: late.reply(say("Found it.")) });
    const pi = world.start();
    await pi.prompt("/subagents spawn scout look");
    await pi.run("/goal --max-turns 1 go");
    late.open();
    await pi.event("thread.completed");
    await pi.run("hello");
    expect(world.model.parentRequests().map(({ last }) => /hello.*Found it/s.test(last))).toEqual([false, false, true]);
  });
});

test("an objective takes files and images from the command line, and keeps its exit status", async () => {
  const image = Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
    "base64",
  );
  const world = await createWorld({ files: { "spec.md": "Build a boat.", "a.png": image } });
  const { status } = await world.print(["-p", "@spec.md", "@a.png", "/goal --verify false build it"]);
  const [{ last, body }] = world.model.requests;
  expect([status, last]).toEqual([3, expect.stringMatching(/<objective>\nbuild it.*Build a boat.*<\/objective>/s)]);
  expect(body.messages.at(-1).content.at(-1).type).toBe("image_url");
});
