import { appendFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hostsOf, processesOf } from "../support/processes.ts";
import { bash, call, gate, hang, occurrences, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

const look = call("ls", {});
const yes = () => ({ confirmed: true });
const statuses = async (pi) => (await pi.state()).threads.map(({ status }) => status);
const leafOf = async (pi) => (await pi.send("get_entries")).leafId;

describe("reloads and crashes", () => {
  test("SIGTERM ends a print-mode run that is waiting for its threads", async () => {
    const world = await createWorld({ parent: steps(spawn({ task: "a" }), say("waiting")), child: hang });
    const running = world.print(["-p", "go"]);
    await world.model.request(({ isChild }) => isChild);
    await expect.poll(() => world.model.parentRequests()[1]?.answeredAt).toBeDefined();
    process.kill(processesOf(world).find(({ isChild }) => !isChild).pid, "SIGTERM");
    expect((await running).status).toBe(143);
    await expect.poll(() => processesOf(world)).toEqual([]);
  });

  test("a child's open dialog is asked again after a reload", async () => {
    const world = await createWorld({
      agentFiles: { "agents/shipper.md": "---\ntools: deploy\n---\n" },
      child: steps(call("deploy", {}), ({ last }) => say(last)),
    });
    const pi = world.start({ also: [fixture("asking-tool.ts")], onDialog: () => pi.dialogs().length > 1 && yes() });
    await pi.prompt("/subagents spawn shipper go");
    await pi.record(({ method }) => method === "confirm");
    await pi.prompt("/do-reload");
    expect((await pi.event("thread.completed")).report.text).toBe("allowed: true");
  });

  test("a reload that leaves Weft read-only stops the threads that it was handed", async () => {
    const world = await createWorld({ child: hang });
    const pi = world.start({ also: [fixture("newer-entry.ts")] });
    for (const agent of ["scout", "worker"]) await pi.prompt(`/subagents spawn ${agent} go`);
    await expect.poll(() => world.model.childRequests()).toHaveLength(2);
    await pi.prompt("/newer");
    await pi.prompt("/do-reload");
    await expect.poll(() => hostsOf(world)).toEqual([]);
    expect([world.model.childRequests().length, pi.errors()]).toEqual([2, []]);
  });

  test("after SIGTERM, print mode lets the tool finish and sends no further prompt", async () => {
    const world = await createWorld({
      parent: steps(spawn({ agent: "worker", task: "a" }), say("waiting")),
      child: () => bash("echo a >> f; sleep 1; echo b >> f"),
    });
    const running = world.print(["-p", "/goal go", "the next prompt"]);
    await expect.poll(() => world.exists("f")).toBe(true);
    process.kill(processesOf(world).find(({ isChild }) => !isChild).pid, "SIGTERM");
    expect([(await running).status, world.read("f")]).toEqual([143, "a\nb\n"]);
    expect(world.model.parentRequests()).toHaveLength(2);
  });

  test("a report that is finished only after a quick reopening is recovered too", async () => {
    const reply = gate();
    const world = await createWorld({ child: reply.reply(say("late-news")) });
    const first = world.start();
    await first.prompt("/subagents spawn scout go");
    await world.model.request(({ isChild }) => isChild);
    await first.kill();
    const second = world.start({ args: ["-c"] });
    expect(await statuses(second)).toEqual(["orphaned"]);
    reply.open();
    await second.event("thread.completed");
    await second.quit();
    expect((await world.start({ args: ["-c"] }).state()).threads).toMatchObject([
      { status: "done", usage: { tokens: 110 } },
    ]);
  });

  test("threads go on through a reload, and Pi's token total equals the server's", async () => {
    const world = await createWorld({
      parent: steps(spawn({ tasks: ["a", "b"].map((task) => ({ task, agent: "worker" })) }), say("ok")),
      child: ({ step }) => (step < 8 ? bash(`sleep 0.1; echo ${step}`) : say("the-news")),
    });
    const pi = world.start();
    await pi.run("go");
    await world.model.request(({ isChild }) => isChild);
    const hosts = hostsOf(world);
    const from = pi.records.length;
    for (let reloads = 0; reloads < 3; reloads++) await pi.prompt("/do-reload");
    await pi.settled(from);
    expect(await statuses(pi)).toEqual(["done", "done"]);
    expect(world.model.childRequests()).toHaveLength(18);
    expect(hostsOf(world)).toEqual(expect.arrayContaining(hosts));
    expect(occurrences(world.model.requests.at(-1), "the-news")).toBe(2);
    await pi.prompt("/do-reload");
    expect((await pi.send("get_session_stats")).tokens.total).toBe(world.model.tokens);
    expect(pi.errors()).toEqual([]);
  });

  test("after a crash a thread is orphaned and resumable, and a report finished meanwhile is recovered with its cost", async () => {
    const reply = gate();
    const world = await createWorld({
      parent: steps(spawn({ tasks: ["finishes", "continues"].map((name) => ({ name, task: name })) }), say("ok")),
      child: (request) =>
        steps(
          { ...look, text: "early words" },
          reply.reply(request.first === "finishes" ? say("late-news") : look),
          say("resumed"),
        )(request),
    });
    const first = world.start();
    await first.run("go");
    await expect.poll(() => world.model.childRequests()).toHaveLength(4);
    await first.kill();
    reply.open();
    await expect.poll(() => processesOf(world)).toEqual([]);
    const second = world.start({ args: ["-c"] });
    expect(await statuses(second)).toEqual(["done", "orphaned"]);
    expect((await second.send("get_session_stats")).tokens.total).toBe(world.model.tokens);
    expect(world.model.parentRequests()).toHaveLength(2);
    await second.run("what happened?");
    expect(world.model.requests.at(-1).last).toMatch(/late-news.*orphaned.*"action":"resume","threadId":"continues"/s);
    await second.run("/subagents resume all");
    expect(world.model.childRequests().at(-1).text).toContain("early words");
    expect(await statuses(second)).toEqual(["done", "done"]);
  });

  test("a dead host leaves no command behind: its readers go on once, and a writer fails resumably", async () => {
    const world = await createWorld({
      child: (request) =>
        request.first === "write"
          ? steps(bash("touch f; sleep 600"), say("done"))(request)
          : request.last.includes("cut off")
            ? say("done")
            : steps(look, hang)(request),
    });
    const pi = world.start();
    await pi.prompt("/subagents spawn worker write");
    await pi.prompt("/subagents spawn scout read");
    await world.model.request(({ step }) => step === 1);
    await expect.poll(() => world.exists("f")).toBe(true);
    for (const { pid } of hostsOf(world)) process.kill(pid, "SIGKILL");
    expect((await pi.event("thread.failed")).report.cause).toMatch(/host process ended \(SIGKILL\)/);
    await pi.event("thread.completed");
    expect(processesOf(world).filter(({ command }) => command.includes("sleep"))).toEqual([]);
    await pi.prompt("/subagents resume worker");
    await expect.poll(() => statuses(pi)).toEqual(["done", "done"]);
  });

  test("quitting stops threads safely and leaves no process", async () => {
    const world = await createWorld({ child: () => bash("echo a >> f; sleep 1; echo b >> f") });
    const pi = world.start();
    await pi.prompt("/subagents spawn worker go");
    await expect.poll(() => world.exists("f")).toBe(true);
    expect(await pi.quit()).toBe(0);
    expect(world.read("f")).toBe("a\nb\n");
    await expect.poll(() => processesOf(world)).toEqual([]);
    expect(await statuses(world.start({ args: ["-c"] }))).toEqual(["stopped"]);
  });

  test("a second Pi on a live session is read-only and disturbs nothing", async () => {
    const reply = gate();
    const world = await createWorld({
      parent: steps(spawn({ task: "go" }), say("ok")),
      child: reply.reply(say("done")),
    });
    const first = world.start();
    await first.run("/goal survey");
    await first.event("checkpoint.taken");
    const file = await first.sessionFile();
    const before = world.read(file);
    const second = world.start({ args: ["-c"] });
    expect(await second.json("/goal", "pause")).toMatchObject({
      code: "read_only",
      message: expect.stringContaining(`process ${first.pid}`),
    });
    await second.prompt("/do-reload");
    await second.quit();
    const { stdout, status } = await world.print(["-c", "-p", "/weft state"]);
    expect([status, JSON.parse(stdout).goal.status]).toEqual([0, "active"]);
    expect(world.read(file)).toBe(before);
    reply.open();
    await first.event("thread.completed");
  });
});

describe("the session tree", () => {
  test("a parent that is waiting gets no chance to undo the stop", async () => {
    const world = await createWorld({
      parent: steps(spawn({ task: "a", wait: true }), spawn({ action: "resume", all: true })),
      child: hang,
    });
    const pi = world.start({ onDialog: yes });
    await pi.prompt("go");
    await world.model.request(({ isChild }) => isChild);
    await pi.send("new_session");
    expect(world.model.requests).toHaveLength(2);
  });

  test("a thread resumed in a clone and in its source knows only its own branch's words", async () => {
    const world = await createWorld({ child: ok });
    const pi = world.start();
    await pi.run("/subagents spawn scout shared");
    const source = await pi.sessionFile();
    await pi.send("clone");
    await pi.run("/subagents resume scout in-clone");
    await pi.send("switch_session", { sessionPath: source });
    expect((await pi.state()).threads[0].attempt).toBe(1);
    await pi.run("/subagents resume scout in-source");
    expect(world.model.childRequests().map(({ text }) => text.replaceAll("\nok", ""))).toEqual([
      "shared",
      "shared\nin-clone",
      "shared\nin-source",
    ]);
    await pi.send("new_session");
    expect(await statuses(pi)).toEqual([]);
  });

  test("a rewind shows a thread as it was, spends nothing, and drops the other branch's steering", async () => {
    const reply = gate();
    const world = await createWorld({ child: steps(reply.reply(look), say("done")) });
    const pi = world.start();
    await pi.prompt("/subagents spawn scout shared");
    await world.model.request(({ isChild }) => isChild);
    await pi.run("mark");
    const mark = await leafOf(pi);
    await pi.prompt("/subagents steer scout other-branch");
    const from = pi.records.length;
    reply.open();
    await pi.settled(from);
    const requests = world.model.requests.length;
    await pi.prompt(`/do-tree ${mark}`);
    expect(await statuses(pi)).toEqual(["orphaned"]);
    expect(world.model.requests).toHaveLength(requests);
    await pi.prompt("/subagents resume scout this-branch");
    const resumed = await world.model.request(({ isChild, last }) => isChild && last.includes("this-branch"));
    expect(resumed).toMatchObject({ step: 1, text: expect.not.stringContaining("other-branch") });
  });

  test("leaving asks first; a no keeps the threads, and a yes stops them", async () => {
    const answers = [false, true];
    const world = await createWorld({ child: hang });
    const pi = world.start({ onDialog: () => ({ confirmed: answers.shift() }) });
    await pi.prompt("/subagents spawn scout go");
    const request = await world.model.request(({ isChild }) => isChild);
    expect(await pi.send("new_session")).toEqual({ cancelled: true });
    expect(await statuses(pi)).toEqual(["active"]);
    expect(await pi.send("new_session")).toEqual({ cancelled: false });
    await expect.poll(() => request.cancelled).toBe(true);
    expect(world.model.parentRequests()).toEqual([]);
  });

  test("a fork taken while a thread runs sees it as orphaned, and can resume it", async () => {
    const world = await createWorld({ child: ({ last }) => (last.includes("in-fork") ? say("done") : hang()) });
    const pi = world.start({ onDialog: yes });
    await pi.prompt("/subagents spawn scout go");
    await pi.run("fork here");
    await pi.send("fork", { entryId: (await pi.send("get_fork_messages")).messages.at(-1).entryId });
    expect(await statuses(pi)).toEqual(["orphaned"]);
    await pi.prompt("/subagents resume scout in-fork");
    await pi.event("thread.completed");
  });

  test("transcripts are private and outside the project; without a session they are temporary", async () => {
    const world = await createWorld({ child: ok });
    const saved = world.start();
    await saved.run("/subagents spawn scout go");
    const [{ transcript }] = saved.events("thread.started");
    expect(transcript).toContain(join(world.agentDir, "weft"));
    expect(statSync(transcript).mode & 0o077).toBe(0);
    expect(readdirSync(world.cwd)).toEqual([]);
    const unsaved = world.start({ args: ["--no-session"] });
    await unsaved.run("/subagents spawn scout go");
    const [temporary] = unsaved.events("thread.started");
    expect(world.exists(temporary.transcript)).toBe(true);
    await unsaved.quit();
    expect(world.exists(temporary.transcript)).toBe(false);
  });
});

describe("damaged logs", () => {
  async function reopenedAfter(damage) {
    const world = await createWorld({ parent: ({ last }) => (last.includes("hello") ? say("hi") : hang()) });
    const first = world.start();
    await first.prompt("/goal tidy up");
    await world.model.request(() => true);
    const [file, parentId] = [await first.sessionFile(), await leafOf(first)];
    await first.kill();
    const entry = (data, parent = parentId) =>
      `${JSON.stringify({ type: "custom", customType: "weft", id: "damaged1", parentId: parent, timestamp: new Date().toISOString(), data })}\n`;
    appendFileSync(file, damage(entry));
    const pi = world.start({ args: ["--session", file] });
    await pi.run("hello");
    expect(world.model.requests.at(-1).last).toContain("hello");
    return pi;
  }

  test("a torn last line loses only itself", async () => {
    const pi = await reopenedAfter((entry) => entry({ v: 1, events: [] }).slice(0, 60));
    expect((await pi.state()).goal).toMatchObject({ status: "paused", objective: "tidy up" });
  });

  test("a corrupt entry pauses the goal and warns", async () => {
    const pi = await reopenedAfter((entry) => entry({ v: 1, events: [{ type: "goal.completed" }] }));
    expect(pi.notices()[0]).toMatch(/unreadable/);
    expect((await pi.state()).goal).toMatchObject({ status: "paused", reason: expect.stringMatching(/unreadable/) });
  });

  test("a cut history is named", async () => {
    const pi = await reopenedAfter((entry) => entry({ v: 1, events: [] }, "missing1"));
    expect(pi.notices()[0]).toMatch(/damaged/);
  });

  test("a newer format makes Weft read-only", async () => {
    const pi = await reopenedAfter((entry) => entry({ v: 3, events: [] }));
    expect(await pi.json("/goal", "clear")).toMatchObject({
      code: "read_only",
      message: expect.stringMatching(/newer Weft/),
    });
    expect(pi.events()).toEqual([]);
  });

  test("a write error stops the work, says so, and nothing more is appended", async () => {
    const world = await createWorld({ child: hang });
    const pi = world.start({ also: [fixture("full-disk.ts")] });
    await pi.prompt("/subagents spawn scout go");
    const request = await world.model.request(({ isChild }) => isChild);
    await pi.prompt("/fail-next-write");
    expect(await pi.command("/subagents steer scout hi")).toMatch(/could not write.*ENOSPC/);
    await expect.poll(() => request.cancelled).toBe(true);
    await pi.prompt("/do-reload");
    expect((await pi.json("/subagents", "spawn scout again")).code).toBe("read_only");
    expect(pi.events().map(({ type }) => type)).toEqual(["thread.spawned", "thread.started"]);
    await pi.run("hello");
  });
});
