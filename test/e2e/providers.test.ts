// Real protocols through Pi's own adapters and catalogue, with scripted answers.

import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { REAL_MODELS, useRealProviders } from "../support/providers.ts";
import { bash, call, complete, fail, gate, hang, ok, say, spawn } from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

async function start(model, { anthropic, ...options }) {
  const world = await createWorld(options);
  useRealProviders(world, world.model.url, anthropic);
  return { world, pi: world.start({ args: ["--model", model] }) };
}
const inTurn =
  (...replies) =>
  (request) =>
    typeof replies[0] === "function" ? replies.shift()(request) : (replies.shift() ?? say("ok"));
const LONG = "Remember all of this. ".repeat(2000);

test.each(Object.entries(REAL_MODELS))(
  "%s: the main story is valid, and no goal's start, resume, reload or end misses the cache",
  async (name, model) => {
    const other = name === "gemini" ? REAL_MODELS.anthropic : REAL_MODELS.gemini;
    const steered = gate();
    const thought = (reply) => ({ ...reply, thinking: "Let me think." });
    const tasks = [
      { name: "fresh", task: "fresh" },
      ...["a", "b"].map((task) => ({ name: task, task: `fork ${task}`, context: "fork" })),
      { name: "moved", task: "moved" },
    ];
    const story = inTurn(
      thought(say("Noted.")),
      thought(call("goal_update", { status: "waiting", evidence: "A moment." })),
      thought({ ...spawn({ tasks }), text: "Delegating." }),
      () =>
        world.model
          .request(({ first }) => first === "fresh")
          .then(() => thought(spawn({ action: "interrupt", threadId: "fresh" }))),
      spawn({ action: "steer", threadId: "a", message: "Turn left." }),
      () => pi.event("thread.stopped").then(() => spawn({ action: "resume", threadId: "fresh", task: "Go on." })),
      () => steered.open() ?? spawn({ action: "wait" }),
      thought({ ...bash("echo x > f"), usage: { input: 900_000 } }),
      thought(complete()),
    );
    const child = ({ first, last, step, protocol, tools, text }) => {
      if (first.includes("<objective>")) return thought(call("verdict", { verdict: "approve", reasons: "Fine." }));
      if (first === "fresh") return last.includes("Go on.") ? say("Resumed.") : hang();
      if (first === "moved")
        return step === 0
          ? thought(call("ls", {}))
          : name.startsWith(protocol)
            ? fail(401, "invalid api key")
            : say("Moved.");
      if (/fork \w$/.test(last)) return steered.reply(thought(call("ls", {})))();
      return say(`Saw the goal: ${text.includes("Build the boat") || tools.includes("goal_update")}.`);
    };
    const { world, pi } = await start(model, {
      weft: { threads: { fallbackModels: [other] } },
      settings: { compaction: { keepRecentTokens: 50, reserveTokens: 1000 } },
      parent: (request) => (request.isSummary ? say("The summary.") : story(request)),
      child,
    });
    await pi.run(LONG);
    await pi.run("/goal --review Build the boat");
    for (const command of ["/do-reload", "/goal pause", "/goal resume"]) await pi.prompt(command);
    await Promise.race([pi.event("goal.completed"), pi.event("goal.paused", ({ cause }) => cause !== "user")]);
    await pi.settled(pi.records.length - 1).then(() => pi.run("Thanks."));

    expect([world.model.invalid, pi.events("goal.completed").length]).toEqual([[], 1]);
    const reports = pi.events("thread.completed").map(({ report }) => report.text);
    expect(reports.toSorted()).toEqual(["Fine.", "Moved.", "Resumed.", ...Array(2).fill("Saw the goal: false.")]);
    const parents = world.model.parentRequests();
    const misses = parents.filter(({ bill }, index) => index > 0 && bill.cacheRead < parents[index - 1].bill.tokens);
    expect(misses.map(({ isSummary, first }) => isSummary || first.includes("The summary."))).toEqual([true, true]);
    const forks = world.model.childRequests().filter(({ last }) => /fork \w$/.test(last));
    expect(forks.map(({ blocks, bill }) => [blocks[0].role, bill.cacheRead > LONG.length / 4])).toEqual([
      ["system", false],
      ["system", true],
    ]);
    expect(forks[0].blocks.find(({ kind }) => kind === "text").text).toContain("You are a thread");
  },
);

describe("errors", () => {
  const delayOf = ({ at, until }) => Math.round((until - at) / 1000);
  const refuse = (status, body) => ({ status, body });

  test("Codex's limit, told over its WebSocket, is waited out by a goal and a thread, until the user switches model", async () => {
    const limit = refuse(429, {
      error: { type: "usage_limit_reached", message: "The usage limit has been reached", resets_in_seconds: 7200 },
    });
    const story = inTurn(spawn({ task: "a" }), () =>
      world.model
        .request(({ isChild }) => isChild)
        .then(() => pi.event("thread.backed_off"))
        .then(() => limit),
    );
    const { world, pi } = await start(REAL_MODELS.codex, {
      parent: (request) => (request.protocol === "codex" ? story(request) : hang()),
      child: ({ protocol }) => (protocol === "codex" ? limit : say("Followed.")),
    });
    await pi.run("/goal go");
    expect([...pi.events("thread.backed_off"), ...pi.events("goal.backed_off")].map(delayOf)).toEqual([7200, 7200]);
    await pi.send("set_model", { provider: "scripted", modelId: "main" });
    await world.model.request(({ isChild, model }) => !isChild && model === "main");
    expect((await pi.event("thread.completed")).report.text).toBe("Followed.");
  });

  test("a server error that only its status gives away is retried: a thread then falls back, and a goal waits", async () => {
    const world = await createWorld({
      settings: { transport: "sse", retry: { maxRetries: 1, baseDelayMs: 1 } },
      weft: { threads: { fallbackModels: ["spare/backup"] } },
      parent: ({ step }) => (step === 0 ? spawn({ task: "a" }) : fail(522, "Sorry!")),
      child: ({ model }) => (model === "backup" ? say("Moved.") : fail(522, "Sorry!")),
    });
    useRealProviders(world, world.model.url);
    const pi = world.start({ args: ["--model", REAL_MODELS.codex] });
    await pi.prompt("/goal go");
    expect((await pi.event("goal.backed_off")).fault).toBe("transient");
    expect((await pi.event("thread.completed")).report.text).toBe("Moved.");
    expect(pi.events("thread.backed_off")).toMatchObject([{ fault: "transient" }]);
  });

  test("a switch of model during a request leaves that request's limit behind, and a held thread takes its fallback", async () => {
    const limit = fail(429, "usage limit", { "retry-after": "7200" });
    const asked = gate();
    const world = await createWorld({
      child: ok,
      weft: { threads: { fallbackModels: ["spare/backup"] } },
      parent: ({ model }) => (model === "main" ? asked.reply(limit)() : limit),
    });
    const pi = world.start();
    await pi.prompt("/goal go");
    await world.model.request(() => true);
    await pi.send("set_model", { provider: "scripted", modelId: "cheap" });
    asked.open();
    expect((await pi.event("goal.backed_off")).limitedModel).toBe("scripted/cheap");
    expect(world.model.requests.at(-1).model).toBe("cheap");
    await pi.prompt("/subagents spawn scout go");
    await pi.event("thread.completed");
    expect(world.model.childRequests().map(({ model }) => model)).toEqual(["backup"]);
  });

  test("a limit that is met while compacting is waited out", async () => {
    let isLimited = true;
    const story = inTurn(say(LONG), say(LONG));
    const world = await createWorld({
      settings: { compaction: { keepRecentTokens: 10 }, retry: { enabled: false } },
      parent({ isSummary, first, ...request }) {
        if (isSummary) return isLimited ? fail(429, "usage limit. Try again in 1s") : say("The summary.");
        if (first.includes("The summary.")) return request.last.includes("is complete") ? say("Bye.") : complete();
        return request.step < 2 ? story(request) : fail(400, "prompt is too long: 250000 tokens > 200000 maximum");
      },
    });
    const pi = world.start();
    await pi.prompt("/goal go");
    expect((await pi.event("goal.backed_off")).cause).toContain("usage limit");
    isLimited = false;
    expect(
      await Promise.race(["completed", "paused"].map((end) => pi.event(`goal.${end}`).catch(() => {}))),
    ).toMatchObject({ type: "goal.completed" });
  });

  test("Gemini's malformed call is tried again, and its RetryInfo is the delay", async () => {
    const details = [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "43s" }];
    const quota = refuse(429, {
      error: {
        code: 429,
        status: "RESOURCE_EXHAUSTED",
        message: "You exceeded your current quota, please check your plan and billing details.",
        details,
      },
    });
    const { pi } = await start(REAL_MODELS.gemini, { parent: inTurn({ finish: "MALFORMED_FUNCTION_CALL" }, quota) });
    await pi.prompt("/goal go");
    await pi.event("goal.backed_off", ({ failures }) => failures === 2);
    expect(pi.events("goal.backed_off").map(delayOf)).toEqual([1, 43]);
  });

  test("a relayed request keeps its Retry-After", async () => {
    const world = await createWorld({ child: () => fail(429, "rate limit", { "retry-after": "120" }) });
    const pi = world.start({ args: ["--model", "scripted/main", "--api-key", "only-here"] });
    await pi.prompt("/subagents spawn scout go");
    expect(delayOf(await pi.event("thread.backed_off"))).toBe(120);
  });

  test("an overflow that OpenRouter has wrapped is compacted, and a shape that nobody knows pauses with its words", async () => {
    const raw = JSON.stringify({ error: { message: "prompt is too long: 250000 tokens > 200000 maximum" } });
    const wrapped = refuse(400, { error: { message: "Provider returned error", code: 400, metadata: { raw } } });
    const story = inTurn(
      { ...bash("true"), text: LONG },
      bash("echo"),
      wrapped,
      fail(418, "The moon is in the wrong house."),
    );
    const world = await createWorld({
      settings: { compaction: { keepRecentTokens: 5 } },
      parent: (request) => (request.isSummary ? say("The summary.") : story(request)),
    });
    const pi = world.start();
    await pi.run("/goal go");
    expect(world.model.requests.at(-1).first).toContain("The summary.");
    expect(pi.events("goal.paused")).toMatchObject([
      { cause: "error", reason: expect.stringContaining("The moon is in the wrong house.") },
    ]);
  });
});

test("a goal that sleeps keeps its cache warm, counts the cost, and stops when that no longer pays", async () => {
  // Pi refreshes an entry of 12 s every 2 s. At these prices a miss is worth two refreshes and a half.
  const cost = { input: 10, output: 10, cacheRead: 3.5, cacheWrite: 12.5 };
  const { world, pi } = await start(REAL_MODELS.anthropic, {
    anthropic: { modelOverrides: { "claude-sonnet-4-6": { promptCache: { short: 12 }, cost } } },
    // The first call loads the tool, which on a busy machine could outlast a refresh.
    parent: inTurn(
      ...["working", "waiting"].map((status) => call("goal_update", { status, evidence: "CI", until: "false" })),
    ),
  });
  await pi.run(`/goal ${LONG}`);
  await expect.poll(() => world.model.requests).toHaveLength(4);
  // What is tested is that no third refresh comes.
  await sleep(2500);
  expect(world.model.requests.map(({ bill }) => bill.cacheRead > 0)).toEqual([false, true, true, true]);
  const [{ bill }] = world.model.requests;
  expect((await pi.state()).goal.usage.cost).toBeGreaterThan(
    (bill.cacheWrite * (cost.cacheWrite + 2.9 * cost.cacheRead)) / 1e6,
  );
});

test("a login that a host is refreshing is saved when Pi quits", async () => {
  const asked = Promise.withResolvers();
  const issuer = createServer(async (_request, response) => {
    asked.resolve();
    await sleep(1500);
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify({ access_token: "new", refresh_token: "new-refresh", expires_in: 3600 }));
  });
  await once(issuer.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => issuer.close());
  const world = await createWorld({ child: ok, weft: { threads: { defaultModel: REAL_MODELS.anthropic } } });
  useRealProviders(world, world.model.url, { apiKey: undefined });
  const login = (expires) => ({
    "auth.json": { anthropic: { type: "oauth", access: "old", refresh: "old-refresh", expires } },
  });
  world.writeAgent(login(0));
  const env = {
    NODE_OPTIONS: `--import=${fixture("local-issuer.ts")}`,
    ISSUER_URL: `http://127.0.0.1:${issuer.address().port}`,
  };
  const pi = world.start({ env });
  await pi.prompt("/subagents spawn worker go");
  await asked.promise;
  await pi.prompt("/subagents interrupt worker --force");
  await pi.quit();
  await expect.poll(() => world.read("../.pi/agent/auth.json")).toContain("new-refresh");
});
