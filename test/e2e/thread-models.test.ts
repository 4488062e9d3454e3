import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/scratch.ts";
import { call, fail, gate, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

const look = call("ls", {});
const childModels = (world) => world.model.childRequests().map(({ model }) => model);

describe("models", () => {
  test("a child inherits the parent's live model and thinking level, and keeps them on a resume", async () => {
    const world = await createWorld({ child: ok });
    const pi = world.start({ args: ["--thinking", "high"] });
    await pi.run("/subagents spawn scout a");
    await pi.send("set_model", { provider: "spare", modelId: "backup" });
    await pi.run("/subagents spawn scout b");
    await pi.run("/subagents resume scout c");
    expect(childModels(world)).toEqual(["main", "backup", "main"]);
    expect(world.model.childRequests()[0].body.reasoning_effort).toBe("high");
  });

  test("the call beats the role, which beats defaultModel, all within allowedModels", async () => {
    const tasks = [
      { task: "a" },
      { task: "b", agent: "scout" },
      { task: "c", agent: "scout", model: "scripted/main:low" },
    ];
    const world = await createWorld({
      child: ok,
      weft: {
        threads: {
          maxConcurrency: 1,
          defaultModel: "cheap",
          allowedModels: ["Scripted/*"],
          roles: { scout: { model: "free" } },
        },
      },
      parent: steps(spawn({ tasks, wait: true }), spawn({ task: "d", model: "spare/backup" }), say("ok")),
    });
    const pi = world.start();
    await pi.run("go");
    expect(childModels(world)).toEqual(["cheap", "free", "main"]);
    expect(world.model.childRequests()[2].body.reasoning_effort).toBe("low");
    expect(pi.toolResults("subagent")[1].text).toMatch(/outside threads.allowedModels. Allowed: scripted/);
  });

  test("a dearer model needs one confirmation for all concurrent spawns, and is refused without a UI", async () => {
    const dear = { name: "subagent", args: { task: "go", model: "dear", wait: true } };
    const world = await createWorld({ child: ok, parent: steps({ calls: [dear, dear] }, ({ last }) => say(last)) });
    expect((await world.print(["-p", "go"])).stdout).toMatch(/dearer.*allowExpensiveModels/);
    const pi = world.start({ onDialog: () => ({ confirmed: true }) });
    await pi.run("go");
    expect(pi.dialogs()).toHaveLength(1);
    expect(childModels(world)).toEqual(["dear", "dear"]);
  });

  test("a resume fails if the recorded model is gone, unless it names another", async () => {
    const world = await createWorld({
      child: ok,
      parent: ({ last }) =>
        last === "again" ? spawn({ action: "resume", threadId: "scout", model: "cheap", wait: true }) : say("ok"),
    });
    const first = world.start({
      also: [fixture("private-models.ts")],
      env: { GATEWAY_URL: world.model.url },
      args: ["--model", "gateway/team/large"],
    });
    await first.run("/subagents spawn scout a");
    await first.quit();
    const second = world.start({ args: ["-c"] });
    expect(await second.command("/subagents resume scout")).toMatch(/gateway\/team\/large is gone/);
    await second.run("again");
    expect(childModels(world)).toEqual(["team/large", "cheap"]);
  });

  test.each([
    ["an auth failure", fail(401, "invalid api key"), ["main", "main", "backup"], "done"],
    ["an outage", fail(503, "overloaded"), ["main", "main", "main", "backup"], "done"],
    ["a bad request", fail(400, "malformed"), ["main", "main"], "failed"],
  ])("after %s the fallback rules apply, keeping the conversation", async (_name, error, models, status) => {
    const world = await createWorld({
      weft: { threads: { fallbackModels: ["spare/backup"] } },
      child: ({ model, step }) =>
        model === "backup" ? say("done") : step === 0 ? { ...look, text: "early words" } : error,
    });
    const pi = world.start();
    await pi.run("/subagents spawn scout go");
    expect(childModels(world)).toEqual(models);
    expect(world.model.childRequests().at(-1).text).toContain("early words");
    expect((await pi.state()).threads[0].status).toBe(status);
  });

  test("a rate limit starts one cool-down for every thread on that provider", async () => {
    const other = gate();
    const limited = [fail(429, "rate limit", { "retry-after": "2" }), say("done")];
    const world = await createWorld({
      child: (request) =>
        request.first === "limited" ? limited.shift() : steps(other.reply(look), say("done"))(request),
    });
    const pi = world.start();
    await pi.prompt("/subagents spawn scout running");
    await world.model.request(({ isChild }) => isChild);
    await pi.prompt("/subagents spawn scout limited");
    await pi.event("thread.backed_off");
    expect(await pi.command("/subagents spawn scout queued")).toMatch(/waits out a rate limit/);
    other.open();
    await expect.poll(() => pi.events("thread.completed")).toHaveLength(3);
    const [, refused, ...later] = world.model.childRequests();
    expect(Math.min(...later.map(({ at }) => at)) - refused.at).toBeGreaterThan(1990);
  });

  test.each([
    ["registered by an extension", ["--model", "gateway/team/large"], "team/large", "gateway-key"],
    ["that is virtual", ["--model", "router/auto"], "cheap", "scripted"],
    ["given --api-key", ["--model", "scripted/main", "--api-key", "only-here"], "main", "only-here"],
  ])("a model %s works in a child", async (_name, args, model, key) => {
    const world = await createWorld({ child: steps(look, say("done")) });
    const pi = world.start({ args, also: [fixture("private-models.ts")], env: { GATEWAY_URL: world.model.url } });
    await pi.run("/subagents spawn scout go");
    expect((await pi.state()).threads[0]).toMatchObject({ status: "done", usage: { tokens: 220 } });
    expect(world.model.childRequests().map((request) => [request.model, request.headers.authorization])).toEqual(
      Array(2).fill([model, `Bearer ${key}`]),
    );
  });
});

describe("tools from elsewhere", () => {
  test("bundled readers get pi-web-access's tools and can fetch a page", async () => {
    const page = createServer((_request, response) => {
      response.setHeader("content-type", "text/plain");
      response.end("The loopback page says marmalade. ".repeat(40));
    });
    await once(page.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => page.close());
    const world = await createWorld({
      agentFiles: { "web-search.json": { ssrf: { allowRanges: ["127.0.0.1/32"] } } },
      child: steps(call("fetch_content", { url: `http://127.0.0.1:${page.address().port}/` }), ({ last }) => say(last)),
    });
    const pi = world.start({ also: [join(ROOT, "node_modules/pi-web-access")] });
    await pi.run("/subagents spawn scout go");
    expect(pi.events("thread.spawned")[0].spec.access).toBe("read");
    expect(pi.events("thread.completed")[0].report.text).toContain("marmalade");
  });

  test("a role's MCP tool works, and only its server is started for the child", async () => {
    const server = (log) => ({ command: process.execPath, args: [fixture("mcp-server.ts"), log] });
    const world = await createWorld({
      agentFiles: {
        "mcp.json": { mcpServers: { "loud-one": server("used.log"), idle: server("idle.log") } },
        "agents/crier.md": "---\ntools: read, mcp__loud-one\ndisallowedTools: mcp__*__whis*\n---\nShout.",
      },
      child: steps(call("mcp__loud_one__shout", { text: "hear ye" }), ({ last }) => say(last)),
    });
    const pi = world.start();
    expect(await pi.command("/subagents spawn crier go")).toMatch(/started/);
    await pi.settled();
    expect(pi.events("thread.completed")[0].report.text).toBe("HEAR YE");
    expect(world.model.childRequests()[0].tools.toSorted()).toEqual(["ask_parent", "mcp__loud_one__shout", "read"]);
    expect([world.read("used.log"), world.read("idle.log")]).toEqual(["started\nstarted\n", "started\n"]);
  });

  test("a tool that does not load in the child fails the thread by name, before any request", async () => {
    const world = await createWorld({
      child: ok,
      weft: { threads: { toolExtensions: { teleport: fixture("asking-tool.ts") } } },
      agentFiles: { "agents/porter.md": "---\ntools: teleport\n---\n" },
    });
    const pi = world.start();
    await pi.prompt("/subagents spawn porter go");
    expect((await pi.event("thread.failed")).report.cause).toMatch(/did not load in the child: teleport/);
    expect(world.model.childRequests()).toEqual([]);
  });

  test("children are offered the user's skills", async () => {
    const world = await createWorld({
      child: ok,
      agentFiles: { "skills/knots/SKILL.md": "---\nname: knots\ndescription: Ties knots\n---\nTie." },
    });
    await world.start().run("/subagents spawn scout go");
    expect(world.model.childRequests()[0].system).toContain("Ties knots");
  });
});
