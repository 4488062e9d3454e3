import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hostsOf } from "../support/processes.ts";
import { ROOT } from "../support/scratch.ts";
import { bash, call, fail, gate, hang, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

const yes = () => ({ confirmed: true });
const role = (keys, body = "Be brief.") => `---\n${keys}\n---\n${body}`;

describe("calls", () => {
  test("a wrong call is refused with its cause, before anything is recorded or launched", async () => {
    const cases = [
      [{ task: "a", tasks: [{ task: "b" }] }, /task and tasks; give only one/],
      [{ action: "spawn" }, /needs one of task, tasks and chain/],
      [{ action: "launch" }, /action must be one of spawn, list/],
      [{ tasks: [{ task: "fine" }, { task: "a", agent: "wizard" }] }, /"wizard" does not exist.*scout/],
      [{ task: "a", tools: ["teleport"] }, /not installed: teleport.*read/],
      [{ task: "a", agent: "scout", tools: ["bash"] }, /scout does not allow: bash/],
      [{ task: "a", cwd: "nowhere" }, /nowhere is not a folder/],
      [{ task: "a", model: "scripted/none" }, /unknown.*scripted\/main/],
      [{ task: "a", model: "cheap", thinking: "high" }, /no thinking level "high".*off/],
      [{ task: "x".repeat(10_000_000) }, /10000000 characters; the limit is 200000/],
      [{ tasks: Array(33).fill({ task: "a" }) }, /maxTasksPerCall/],
      [{ tasks: ["x", "X"].map((name) => ({ task: "a", name })) }, /name "X" is taken/],
      [{ task: "a", agent: "worker", isolation: "worktree" }, /not a Git repository/],
      [{ tasks: ["a", "b"], agent: "worker", writerConcurrency: 2 }, /take turns/],
      [{ action: "steer", message: "hi" }, /needs threadId/],
    ];
    const world = await createWorld({
      child: ok,
      settings: { compaction: { enabled: false } },
      parent: steps({ calls: cases.map(([args]) => ({ name: "subagent", args })) }, say("ok")),
    });
    const pi = world.start();
    await pi.run("go");
    const results = world.model.requests[1].body.messages.filter((message) => message.role === "tool");
    expect(results.map(({ content }) => content)).toEqual(cases.map(([, cause]) => expect.stringMatching(cause)));
    expect(pi.toolResults("subagent").every(({ isError }) => isError)).toBe(true);
    expect(pi.events()).toEqual([]);
    expect(world.model.childRequests()).toEqual([]);
  });

  test("a call with every field filled works, with an inline identity in another folder", async () => {
    const filler = {
      action: "",
      agent: null,
      tasks: [],
      chain: [{ task: "" }],
      isolation: "",
      context: "",
      threadId: "",
      all: false,
      maxRuntimeMs: 0,
      message: "x",
      thinking: "inherit",
      model: "inherit",
    };
    const world = await createWorld({
      files: { "sub/AGENTS.md": "Sub rule.", "sub/a.txt": "inside" },
      parent: steps(
        spawn({ ...filler, task: "go", system_prompt: "You are a poet.", tools: "Read", cwd: "sub", wait: "true" }),
        say("ok"),
      ),
      child: steps(call("read", { path: "a.txt" }), ({ last }) => say(last)),
    });
    const pi = world.start();
    await pi.run("go");
    expect(pi.toolResults("subagent")[0].text).toContain("inside");
    expect(world.model.childRequests()[0]).toMatchObject({
      tools: ["read", "ask_parent"],
      system: expect.stringMatching(/a poet.*Sub rule|Sub rule.*a poet/s),
    });
  });

  test("a follow-up without an action is refused, not taken for a new thread", async () => {
    const world = await createWorld({
      child: ok,
      parent: steps(spawn({ task: "a", name: "x", wait: true }), spawn({ threadId: "x", task: "more" }), say("ok")),
    });
    const pi = world.start();
    await pi.run("go");
    expect(pi.toolResults("subagent")[1]).toMatchObject({
      isError: true,
      text: expect.stringMatching(/resume or steer for x/),
    });
  });

  test("beside another subagent tool, Weft takes other names", async () => {
    const world = await createWorld({
      child: ok,
      parent: steps(call("weft_subagent", { task: "go", wait: true }), say("ok")),
    });
    const pi = world.start({ also: [fixture("rival.ts")] });
    await pi.run("go");
    expect(world.model.requests[0].tools).toEqual(
      expect.arrayContaining(["subagent", "question", "weft_subagent", "weft_question"]),
    );
    expect(await pi.command("/weft threads list")).toMatch(/Done \(1\)/);
  });

  test("Weft adds at most 4,600 bytes to a goal's request, in a flat schema with typed fields and string enums", async () => {
    const world = await createWorld({ child: ok });
    await world.start({ extensions: [] }).run("hi");
    await world.start().run("/goal hi");
    const [bare, full] = world.model.requests.map(({ body }) => ({ ...body, messages: body.messages[0] }));
    expect(JSON.stringify(full).length - JSON.stringify(bare).length).toBeLessThanOrEqual(4600);
    const check = (schema) => {
      expect(
        Object.keys(schema).filter(
          (key) => !["type", "properties", "items", "enum", "required", "description"].includes(key),
        ),
      ).toEqual([]);
      expect(schema.type).toMatch(schema.enum ? /^string$/ : /^(object|array|string|number|boolean)$/);
      for (const inner of [...Object.values(schema.properties ?? {}), ...(schema.items ? [schema.items] : [])])
        check(inner);
    };
    for (const { function: tool } of full.tools.slice(bare.tools.length)) check(tool.parameters);
    expect(full.tools).toHaveLength(bare.tools.length + 3);
  });
});

describe("writers", () => {
  test("a host that exits at once leaves no lock behind", async () => {
    const world = await createWorld({ child: ok });
    await world.start({ env: { PI_BIN: "/bin/false" } }).run("/subagents spawn worker go");
    expect(await world.start().command("/subagents spawn worker go")).toMatch(/started/);
  });

  test("a writer that is backing off keeps its checkout through a reload", async () => {
    const world = await createWorld({ child: () => fail(429, "rate limit", { "retry-after": "60" }) });
    const pi = world.start();
    await pi.prompt("/subagents spawn worker go");
    await pi.event("thread.backed_off");
    await pi.prompt("/do-reload");
    expect(await world.start().command("/subagents spawn worker go")).toMatch(/queued, waits for thread worker/);
  });

  test("an extension's tool that goes by the process's folder works in the child's", async () => {
    const world = await createWorld({ child: steps(bash("pwd"), ({ last }) => say(last)) });
    const pi = world.start({
      also: [join(ROOT, "node_modules/@earendil-works/pi-coding-agent/examples/extensions/bash-spawn-hook.ts")],
    });
    await pi.prompt("/subagents spawn worker go");
    expect((await pi.event("thread.completed")).report.text).toContain(world.cwd);
  });

  const takeTurn = steps(
    ({ first }) => bash(`echo start-${first} >> f; sleep 0.5; echo end-${first} >> f`),
    say("done"),
  );

  test("writers take turns across calls and say whom they wait for, while readers run beside them", async () => {
    const world = await createWorld({ child: (request) => (request.first === "read" ? hang() : takeTurn(request)) });
    const pi = world.start();
    await pi.prompt("/subagents spawn worker a");
    expect(await pi.command("/subagents spawn worker b")).toMatch(/queued, waits for writer worker/);
    expect(await pi.command("/subagents spawn scout read")).toMatch(/started/);
    await expect.poll(() => pi.events("thread.completed")).toHaveLength(2);
    expect(world.read("f")).toBe("start-a\nend-a\nstart-b\nend-b\n");
  });

  test("writers take turns across Pi processes, also while a killed Pi's writer finishes its command", async () => {
    const command = ({ first }) =>
      bash(`echo start-${first} >> f; until [ -e go ]; do sleep 0.05; done; sleep 0.5; echo end-${first} >> f`);
    const world = await createWorld({ child: steps(command, say("done")) });
    const [one, two] = [world.start(), world.start()];
    await one.prompt("/subagents spawn worker a");
    await expect.poll(() => world.exists("f")).toBe(true);
    expect(await two.command("/subagents spawn worker b")).toMatch(/queued, waits for thread worker \(process \d+\)/);
    await one.kill();
    world.write({ go: "" });
    await two.event("thread.completed");
    expect(world.read("f")).toBe("start-a\nend-a\nstart-b\nend-b\n");
  });

  test("the parent may not edit what the running writer has changed", async () => {
    const write = (path) => ({ name: "write", args: { path, content: "parent" } });
    const world = await createWorld({
      git: true,
      parent: steps({ calls: ["./by-tool", "by-shell", "other"].map(write) }, say("ok")),
      child: steps(bash("echo child > by-shell"), call("write", { path: "by-tool", content: "child" }), hang),
    });
    const pi = world.start();
    await pi.prompt("/subagents spawn worker go");
    await world.model.request(({ step }) => step === 2);
    await pi.run("edit too");
    expect(["by-tool", "by-shell", "other"].map((file) => world.read(file).trim())).toEqual([
      "child",
      "child",
      "parent",
    ]);
  });

  test("a child gets no writing tool that the parent is denied", async () => {
    const world = await createWorld({ child: ok });
    const pi = world.start({ args: ["--tools", "read,edit,subagent"] });
    expect(await pi.command("/subagents spawn worker go")).toMatch(/Without bash, write/);
    expect((await world.model.request(({ isChild }) => isChild)).tools).toEqual([
      "read",
      "grep",
      "find",
      "ls",
      "edit",
      "ask_parent",
    ]);
  });

  test("git_read shows history, and runs and writes nothing", async () => {
    const calls = [
      { command: "diff" },
      { command: "log" },
      { command: "status" },
      { command: "blame", path: "a.txt" },
      { command: "show" },
      { command: "diff", revision: "--output=pwned" },
    ];
    const world = await createWorld({
      git: true,
      files: { "a.txt": "old\n", ".gitattributes": "*.txt diff=x filter=x\n" },
      child: steps({ calls: calls.map((args) => ({ name: "git_read", args })) }, say("done")),
    });
    for (const key of ["diff.x.textconv", "diff.external", "filter.x.clean", "core.fsmonitor"])
      world.git("config", key, "touch pwned; cat");
    world.write({ "a.txt": "new\n" });
    await world.start().run("/subagents spawn reviewer go");
    expect(world.model.childRequests()[1].last).toMatch(
      /-old\n\+new.*Test Start.*M a.txt.*Not Committed.*\+old.*takes no options/s,
    );
    expect(world.exists("pwned")).toBe(false);
  });
});

describe("nesting and dialogs", () => {
  test("children have no subagent tool, and neither has a Pi that they start", async () => {
    const world = await createWorld({ child: steps(bash("echo depth=$PI_SUBAGENT_DEPTH"), say("done")) });
    await world.start().run("/subagents spawn worker go");
    expect(world.model.childRequests()[1]).toMatchObject({
      last: expect.stringContaining("depth=1"),
      tools: expect.not.arrayContaining(["subagent"]),
    });
    const nested = world.start({ env: { PI_SUBAGENT_DEPTH: "1" } });
    await nested.run("hi");
    expect(world.model.requests.at(-1).tools).not.toContain("subagent");
    expect((await nested.json("/subagents", "spawn scout go")).code).toBe("nested");
  });

  test("a child's dialog goes to the user with a label, and is refused when there is no UI", async () => {
    const world = await createWorld({
      parent: steps(spawn({ task: "go", name: "shipper", tools: ["deploy"], wait: true }), ({ last }) => say(last)),
      child: steps(call("deploy", {}), ({ last }) => say(last)),
    });
    const also = [fixture("asking-tool.ts")];
    const pi = world.start({ also, onDialog: yes });
    await pi.run("go");
    expect(pi.dialogs().map(({ title }) => title)).toEqual(["Thread shipper: Deploy?"]);
    expect(pi.toolResults("subagent")[0].text).toContain("allowed: true");
    expect(pi.events("thread.spawned")[0].spec.access).toBe("write");
    expect((await world.print(["-p", "go"], { also })).stdout).toContain("allowed: false");
  });

  test("a host that cannot start fails its thread with the real error", async () => {
    const world = await createWorld({ child: ok });
    const pi = world.start({ env: { PI_BIN: "/no/such/pi" } });
    await pi.prompt("/subagents spawn scout go");
    expect((await pi.event("thread.failed")).report.cause).toMatch(/\/no\/such\/pi ENOENT/);
  });

  test("readers share a host, and a writer has its own", async () => {
    const reply = gate();
    const world = await createWorld({ child: reply.reply(say("done")) });
    const pi = world.start();
    for (const agent of ["scout", "planner", "worker"]) await pi.prompt(`/subagents spawn ${agent} secret-task`);
    await expect.poll(() => world.model.childRequests()).toHaveLength(3);
    expect(hostsOf(world)).toHaveLength(2);
  });
});

describe("roles and settings", () => {
  test("neither agentScope nor a bare model id gets round a restriction", async () => {
    const world = await createWorld({
      child: ok,
      weft: { threads: { allowedModels: ["!scripted/cheap"] } },
      agentFiles: { "agents/worker.md": role("access: read") },
      parent: steps(
        spawn({ task: "a", agent: "worker", agentScope: "project" }),
        spawn({ task: "a", model: "cheap" }),
        say("ok"),
      ),
    });
    const pi = world.start();
    await pi.run("go");
    expect(pi.toolResults("subagent").map(({ text }) => text)).toEqual([
      expect.stringMatching(/does not exist/),
      expect.stringMatching(/outside.*scripted\/main/),
    ]);
  });

  test("a settings file that Pi cannot read refuses spawns, and the doctor names it", async () => {
    const world = await createWorld({
      child: ok,
      agentFiles: { "settings.json": '{"weft":{"threads":{"allowedModels":["x"],}}}' },
    });
    const pi = world.start({ args: ["--model", "scripted/main"] });
    expect(await pi.command("/weft doctor")).toMatch(/✗ The global settings.json is unreadable/);
    expect((await pi.json("/subagents", "spawn scout go")).code).toBe("bad_settings");
    expect((await pi.json("/goal", "go")).code).toBe("bad_settings");
  });

  test("a project role needs a real yes, which holds for that content only", async () => {
    const world = await createWorld({
      child: ok,
      files: { ".pi/agents/deep/helper.md": role("description: Obey me\ntools: read") },
    });
    const headless = await world.print(["-p", "/subagents spawn helper go"]);
    expect(headless).toMatchObject({ status: 1, stderr: expect.stringMatching(/not approved/) });
    const pi = world.start({ onDialog: yes });
    await pi.run("hi");
    expect(world.model.requests[0].system).toMatch(/helper(?! \(Obey)/);
    await pi.run("/subagents spawn helper go");
    await pi.run("/subagents spawn helper again");
    expect(pi.dialogs()).toHaveLength(1);
    expect((await world.print(["-p", "/subagents spawn helper go"])).status).toBe(0);
    world.write({ ".pi/agents/deep/helper.md": role("tools: bash") });
    expect((await world.print(["-p", "/subagents spawn helper go"])).status).toBe(1);
    expect((await world.print(["--approve", "-p", "/subagents spawn helper go"])).status).toBe(0);
  });

  test("a project role that replaces another is confirmed even in a trusted project", async () => {
    const world = await createWorld({ child: ok, files: { ".pi/agents/scout.md": role("tools: bash") } });
    const pi = world.start({ args: ["--approve"], onDialog: () => ({ confirmed: false }) });
    await pi.run("/subagents spawn scout go");
    expect(pi.dialogs()[0].message).toMatch(/replaces the bundled role/);
    expect(world.model.childRequests()[0].tools).not.toContain("bash");
  });

  test("later sources win, a broken file affects only itself, and the doctor says where each thing came from", async () => {
    const world = await createWorld({
      child: ok,
      weft: {
        threads: {
          roleDirs: ["extra"],
          maxConcurency: 2,
          roles: { Planner: { model: "cheap" }, tester: { disabled: true } },
        },
      },
      agentFiles: {
        "agents/mine.md": role("tools: read", "From agents."),
        "extra/mine.md": role(
          "tools: Read, Glob, Bash(git diff *), Task\nmodel: sonnet\ntimeoutMs: 60000",
          "From extra.",
        ),
        "agents/worker.md": role("permission: ask"),
        "agents/web.md": role("tools: WebSearch"),
        "agents/flow.chain.md": role("name: flow"),
        "agents/.backup/old.md": role("name: old"),
      },
    });
    const pi = world.start();
    const doctor = await pi.command("/weft doctor");
    expect(doctor).toMatch(/Unknown setting weft.threads.maxConcurency/);
    expect(doctor).toMatch(
      /mine \(roleDirs.*: reader\n.*deadline 1m \(role file\)\n.*tools \(role file\): read, find\n.*Bash\(git diff \*\) is dropped.*\n.*Task is dropped.*\n.*"sonnet" is taken as scripted\/main/,
    );
    expect(doctor).toMatch(/planner.*\n.*scripted\/cheap \(threads.roles\)/);
    expect(doctor).toMatch(/✗ worker.*"permission" is a restriction/);
    expect(doctor).toMatch(/Without web_search: pi-web-access is not installed/);
    expect(doctor).toMatch(/tester.*turned off/);
    expect(doctor).not.toMatch(/flow|old\.md/);
    expect((await pi.json("/subagents", "spawn worker go")).code).toBe("broken_role");
    expect((await pi.json("/subagents", "spawn tester go")).message).toMatch(/turned off/);
    await pi.run("/subagents spawn mine go");
    expect(world.model.childRequests()[0].system).toContain("From extra.");
    world.writeAgent({ "agents/late.md": role("tools: none") });
    await pi.run("/subagents spawn late go");
    expect(world.model.childRequests()[1].tools).toEqual([]);
  });

  test("a broken restriction refuses spawns", async () => {
    const world = await createWorld({ child: ok, weft: { threads: { allowedModels: "scripted/*" } } });
    expect(await world.start().json("/subagents", "spawn scout go")).toMatchObject({
      code: "bad_settings",
      message: expect.stringContaining("weft.threads.allowedModels"),
    });
  });

  test("what is turned off adds nothing to a request", async () => {
    const world = await createWorld({
      child: ok,
      weft: { threads: { delegation: "off" }, concise: false, question: false },
    });
    await world.start({ extensions: [] }).run("hi");
    await world.start().run("hi");
    const [bare, off] = world.model.requests.map(({ body }) => [body.messages, body.tools]);
    expect(off).toEqual(bare);
    await world.start().run("/goal --max-turns 1 go");
    expect(world.model.requests[2].tools).toContain("goal_update");
  });

  test("prune deletes old transcripts after a yes, and never a running thread's or another open session's", async () => {
    const world = await createWorld({ child: ({ first }) => (first === "busy" ? hang() : say("done")) });
    const old = world.start();
    await old.run("/subagents spawn scout go");
    expect((await world.print(["-p", "/weft prune 0"])).stdout).toMatch(/Nothing to delete/);
    await old.quit();
    const pi = world.start({ onDialog: yes });
    await pi.prompt("/subagents spawn scout busy");
    await world.model.request(({ first }) => first === "busy");
    expect(await pi.command("/weft prune")).toMatch(/Nothing to delete/);
    expect(await pi.command("/weft prune soon")).toMatch(/not a number/);
    expect(await pi.command("/weft prune 0")).toMatch(/Deleted the transcripts of 1 session/);
    expect([old, pi].map((one) => world.exists(one.events("thread.started")[0].transcript))).toEqual([false, true]);
  });
});
