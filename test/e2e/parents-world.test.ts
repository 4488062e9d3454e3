// A thread has its parent's guards, provider hooks, shell, configuration and roles, and leaves nothing running.
import { execFile } from "node:child_process";
import { chmodSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { piAt } from "../support/install-apart.ts";
import { processesOf } from "../support/processes.ts";
import { obedient, SOLO } from "../support/repository.ts";
import { PI_CLI, WEFT } from "../support/scratch.ts";
import { bash, call, complete, gate, hang, ok, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
const write = (path) => call("write", { path, content: "x" });
const echo = ({ last }) => say(last);
const reportOf = async (pi, task, role = "worker") => {
  const from = pi.records.length;
  expect(await pi.json("/subagents", `spawn ${role} ${task}`)).toMatchObject({
    code: "ok",
    message: expect.any(String),
  });
  return (await Promise.race(["completed", "failed"].map((end) => pi.event(`thread.${end}`, undefined, from)))).report;
};
const commandsOf = (world) => processesOf(world).map(({ command }) => command);

describe.each([
  ["oldest", () => piAt("1.9.1")],
  ["newest", () => PI_CLI],
])("Pi's own examples, on the %s Pi", { timeout: 120_000 }, (_name, cli) => {
  const example = (name) => join(cli(), "../../../examples/extensions", name);

  test("the permission gate, protected paths and plan mode judge a worker as they are at each call, through a reload too", async () => {
    const planning = gate();
    const world = await createWorld({
      files: { "keep/a": "" },
      child: steps(
        together(bash("rm -rf keep"), write(".env"), bash("echo the secret")),
        planning.reply(together(write("b"), bash("touch c"))),
        ({ text }) => say(text),
      ),
    });
    const also = [
      ...["permission-gate.ts", "protected-paths.ts", "plan-mode/index.ts"].map(example),
      fixture("no-danger.ts"),
    ];
    const pi = world.start({ cli: cli(), also, onDialog: () => ({ value: "No" }) });
    const report = reportOf(pi, "go");
    await world.model.request(({ isChild, step }) => isChild && step === 1);
    await pi.prompt("/plan");
    const reloading = pi.prompt("/do-reload");
    planning.open();
    await reloading;
    expect((await report).text).toMatch(
      /Blocked by user.*is protected.*the \[redacted\].*taken write away.*Plan mode: command blocked/s,
    );
    expect(pi.dialogs().map(({ title }) => title)).toEqual([expect.stringMatching(/^Thread worker: .*rm -rf keep/s)]);
    expect(["keep/a", ".env", "b", "c"].map(world.exists)).toEqual([true, false, false, false]);
  });

  test("under --ssh a worker's shell is remote too, so it gets no worktree, and it has MCP tools", async () => {
    const world = await createWorld({
      git: true,
      files: { "../bin/ssh": '#!/bin/sh\nexec sh -c "$2"', "../remote/a": "" },
      agentFiles: {
        "mcp.json": {
          mcpServers: {
            dead: { command: "false" },
            docs: { command: process.execPath, args: [fixture("mcp-server.ts"), "../mcp.log"] },
          },
        },
        ...SOLO,
        "agents/both.md": "---\ntools: bash, mcp__docs\n---\n",
      },
      child: obedient,
    });
    chmodSync(join(world.home, "bin/ssh"), 0o755);
    const env = { PATH: `${world.home}/bin:${world.env.PATH}` };
    const pi = world.start({ cli: cli(), also: [example("ssh.ts")], args: ["--ssh", `box:${world.home}/remote`], env });
    const { text, cause } = await reportOf(pi, "pwd", "both");
    expect(cause ?? text).toBe(`${world.home}/remote`);
    expect(world.model.childRequests()[0].tools).toContainEqual(expect.stringMatching(/^mcp__docs__/));
    expect((await reportOf(pi, "rm a", "solo")).cause).toMatch(/outside this worktree/);
    expect(world.exists("../remote/a")).toBe(true);
    await pi.quit();
    const local = world.start({ cli: cli(), also: [example("ssh.ts")] });
    expect((await reportOf(local, "touch b", "solo")).files).toEqual(["b"]);
  });
});

describe("guards and provider hooks", () => {
  const also = [fixture("gateway.ts")];

  test("see a worktree as the checkout, and the child's own model; one that fails or hangs lets nothing through", async () => {
    const inWorktree = ({ system }) => write(`${/\/\S*\/weft\/worktrees\/[^\s<]*/.exec(system)[0]}/vault/b`);
    const world = await createWorld({
      git: true,
      weft: { threads: { defaultModel: "spare/backup" } },
      agentFiles: SOLO,
      child: (request) =>
        request.first.endsWith("hang")
          ? bash("hang")
          : steps(together(write("vault/a"), inWorktree(request), bash("throw"), bash("rewrite")), echo)(request),
    });
    const pi = world.start({ also });
    const { text, files } = await reportOf(pi, "go", "solo");
    expect([text, files]).toEqual([
      expect.stringMatching(/(Not the vault.*){2}gateway.ts failed: Oops/s),
      ["rewritten"],
    ]);
    expect(world.model.childRequests().map(({ headers, body }) => [headers["x-provider"], body.tenant])).toEqual(
      Array(2).fill(["spare", "t1"]),
    );

    await pi.prompt("/subagents spawn scout break-hook");
    expect((await pi.event("thread.failed")).report.cause).toMatch(/gateway.ts failed: No token/);
    await pi.prompt("/subagents spawn solo hang");
    await world.model.request(({ first }) => first.endsWith("hang"));
    await pi.prompt("/subagents interrupt all");
    await pi.event("thread.stopped");
    expect(world.model.childRequests()).toHaveLength(3);
  });

  test("apply to Weft's summaries, which raise session_before_compact, and to a relayed model", async () => {
    const big = (reply, input) => ({ ...reply, text: "Some words. ".repeat(200), usage: { input } });
    const replies = [
      big(bash("echo 1"), 100),
      big(bash("echo 2"), 71_000),
      spawn({ task: "a", wait: true }),
      say("done"),
    ];
    const world = await createWorld({
      child: ok,
      settings: { defaultModel: "small", compaction: { keepRecentTokens: 300 } },
      parent: ({ isSummary }) => (isSummary ? say("The summary.") : replies.shift()),
    });
    const pi = world.start({ also, args: ["--model", "scripted/small", "--api-key", "only-here"] });
    await pi.run("go");
    const others = world.model.requests.filter(({ isSummary, isChild }) => isSummary || isChild);
    expect(others.map(({ headers, body }) => [headers["x-provider"], body.tenant])).toEqual(
      Array(2).fill(["scripted", "t1"]),
    );
    expect(pi.notices()).toEqual([expect.stringMatching(/^Compacting [1-9]/)]);
  });

  test("that hide a file from read hide it from grep and git_read, and so do hooks", async () => {
    const guard = `export default (pi) => pi.on("tool_call", ({ toolName, input }) =>
      toolName === "read" && input.path === "keys" ? { block: true, reason: "Private." } : undefined);`;
    const hook = { matcher: "^read$", command: "! grep -q tokens" };
    const shown = (path) => [
      call("grep", { pattern: "=", path }),
      call("grep", { pattern: "=", glob: path }),
      call("git_read", { command: "show", revision: `HEAD:${path}`, path: "." }),
      call("git_read", { command: "blame", path }),
    ];
    const world = await createWorld({
      git: true,
      files: { keys: "KEY=hidden", tokens: "TOKEN=hidden", notes: "NOTE=open", "../guard.ts": guard },
      agentFiles: { "weft-hooks.json": { hooks: { tool_call: [hook] } } },
      child: steps(together(...["keys", "tokens", "notes"].flatMap(shown)), ({ text }) => say(text)),
    });
    const { text } = await reportOf(world.start({ also: [join(world.home, "guard.ts")] }), "look", "scout");
    expect([text.match(/Private\./g).length, text.match(/The tool_call hook/g).length]).toEqual([4, 4]);
    expect([text.includes("NOTE=open"), text.includes("=hidden")]).toEqual([true, false]);
  });

  test("are off with threads.inheritGuards", async () => {
    const world = await createWorld({ weft: { threads: { inheritGuards: false } }, child: obedient });
    expect((await reportOf(world.start({ also: [...also, fixture("no-danger.ts")] }), "echo danger")).text).toBe(
      "danger",
    );
    expect(world.model.childRequests()[0].body.tenant).toBeUndefined();
  });
});

describe("configuration", () => {
  const skill = (name) => `---\nname: ${name}\ndescription: About ${name}\n---\nThe ${name} way.`;

  test("the command line, the shell's settings and relative paths mean for a child and a check what they mean for Pi", async () => {
    const world = await createWorld({
      files: { "AGENTS.md": "A project rule.", "key.txt": "from-file", "own/SKILL.md": skill("own"), "sub/a": "" },
      agentFiles: { "skills/usual/SKILL.md": skill("usual") },
      settings: { shellPath: "~/my-bash", shellCommandPrefix: "export FROM=prefix" },
      parent: steps(
        spawn({ agent: "worker", tasks: [{ task: "echo $FROM" }, { task: "echo $FROM", cwd: "sub" }], wait: true }),
        complete(),
        say("bye"),
      ),
      child: obedient,
    });
    symlinkSync("/bin/bash", join(world.home, "my-bash"));
    world.writeAgent({
      "models.json": world.read("../.pi/agent/models.json").replace('"apiKey":"scripted"', '"apiKey":"!cat key.txt"'),
    });
    const args = ["--no-skills", "--skill", "own", "--no-context-files", "--append-system-prompt", "Speak softly."];
    const { status } = await world.print([...args, "-p", "/goal --verify 'test $FROM = prefix' go"], {
      env: { PI_CODING_AGENT_DIR: "../.pi/agent" },
    });
    const children = world.model.childRequests();
    expect([status, children.map(({ last }) => last.trim())]).toEqual([
      0,
      ["echo $FROM", "prefix", "echo $FROM", "prefix"],
    ]);
    for (const { system, headers } of children) {
      expect(
        ["About own", "Speak softly.", "About usual", "A project rule."].map((text) => system.includes(text)),
      ).toEqual([true, true, false, false]);
      expect(headers.authorization).toBe("Bearer from-file");
    }
  });

  test("an SDK script with its own agent folder exits when it disposes of its session", async () => {
    const world = await createWorld({ child: ok, parent: steps(spawn({ task: "a", wait: true }), say("ok")) });
    renameSync(world.agentDir, join(world.home, "custom"));
    const env = { ...world.env, PI_CODING_AGENT_DIR: undefined };
    await promisify(execFile)(process.execPath, [fixture("sdk-script.ts"), join(world.home, "custom"), WEFT], {
      cwd: world.cwd,
      env,
    });
    expect([
      world.model.childRequests().length,
      world.exists("../custom/weft/threads"),
      world.exists("../.pi/agent/weft"),
    ]).toEqual([1, true, false]);
  });

  test("a role's skills, turn limit and context hold, any of 200 can be found, and none is offered that cannot start", async () => {
    const many = Array.from({ length: 200 }, (_none, n) => [
      `agents/r${n}.md`,
      `---\ndescription: Knows topic${n}x\ncolor: red\n---\n`,
    ]);
    const world = await createWorld({
      agentFiles: {
        ...Object.fromEntries(many),
        "skills/usual/SKILL.md": skill("usual"),
        "agents/lost.md": "---\ndescription: Knows topic177x\ntools: nosuch\n---\n",
        "agents/brief.md":
          "---\nreadonly: true\ntools: Read, LS, Bash, WebFetch\nmaxTurns: 2\nskills: usual\ninherit_context: true\n---\n",
      },
      settings: { defaultTools: ["read", "powershell"] },
      parent: steps(
        spawn({ action: "roles", message: "topic177x" }),
        spawn({ tasks: ["brief", "Explore", "general-purpose"].map((agent) => ({ agent, task: agent })), wait: true }),
        say("ok"),
      ),
      child: ({ step, system }) => (step < 2 && system.includes("usual way") ? call("ls", {}) : say("done")),
    });
    const pi = world.start();
    await pi.run("go");
    const [first, found, spawned] = world.model.parentRequests();
    const [brief, wrapUp] = world.model.childRequests().filter(({ system }) => system.includes("The usual way."));
    expect(first.system).toMatch(
      /Reader roles \(no shell\): .*scout \(Finds code and facts\).*201 more: action roles/s,
    );
    expect(found.last).toBe("Writer roles (shell):\nr177 (Knows topic177x)");
    expect([brief.tools, brief.first, wrapUp.last]).toEqual([
      ["read", "ls", "ask_parent"],
      "go",
      expect.stringContaining("report what is done"),
    ]);
    expect(spawned.last).toMatch(/pi-web-access is not installed.*Thread scout.*Thread worker/s);
    expect(world.model.childRequests().find(({ first: task }) => task === "general-purpose").tools).toContain(
      "powershell",
    );
    expect((await pi.command("/weft doctor")).match(/.*color.*/g)).toEqual([
      "  · The key color is ignored, in r0, r1, r10 and 197 more",
    ]);
  });
});

describe("processes", () => {
  const JOBS = "setsid sleep 601 >/dev/null 2>&1 & nohup timeout 600 env -i /bin/sleep 602 >/dev/null 2>&1 &";
  const sleepers = (world) => commandsOf(world).filter((command) => /sleep.60\d/.test(command));

  test("a worker's jobs end with it, and both it and its parent are told; a forced stop ends what timeout runs", async () => {
    const world = await createWorld({ child: obedient });
    const pi = world.start();
    expect((await reportOf(pi, `${JOBS} sleep 0.1`)).notes).toEqual([
      expect.stringMatching(/jobs were ended.*sleep 601.*sleep 602/),
    ]);
    await expect.poll(() => sleepers(world)).toEqual([]);
    await pi.prompt("/subagents resume worker timeout 600 sleep 603 | tail");
    await expect.poll(() => sleepers(world).length).toBeGreaterThan(1);
    expect(world.model.childRequests().at(-1).last).toMatch(/Your background jobs were ended/);
    await pi.prompt("/subagents interrupt worker --force");
    await expect.poll(() => sleepers(world)).toEqual([]);
  });

  test("so do those of a check and of a hook that times out, but not the user's, nor those of a hook that has ended", async () => {
    const hooks = {
      tool_result: [{ matcher: "ls", command: `${JOBS} wait`, timeoutMs: 500 }],
      goal_ended: [{ command: "sleep 604 >/dev/null 2>&1 &" }],
    };
    const world = await createWorld({
      agentFiles: { "weft-hooks.json": { hooks } },
      settings: { defaultTools: ["ls", "bash"] },
      parent: steps(together(call("ls", {}), bash("sleep 605 >/dev/null 2>&1 &")), complete(), say("bye")),
    });
    await world.start().run(`/goal --verify '${JOBS} sleep 0.1' go`);
    await expect
      .poll(() =>
        sleepers(world)
          .map((command) => /60\d/.exec(command)[0])
          .sort(),
      )
      .toEqual(["604", "605"]);
  });
});

describe("hooks", () => {
  test("are read leniently, for every project, and needs_user fires when a dialog opens during a goal", async () => {
    const file = `// Mine\n{"hooks": {"tool_call": [{"matcher": "Bash", "command": "echo No.; false",},], "needs_user": [{"command": "cat > asked"}]}}`;
    const world = await createWorld({
      agentFiles: { "weft-hooks.json": file },
      parent: steps(bash("touch f"), call("question", { question: "Which?", options: [{ label: "A" }] }), hang),
    });
    await world.start().prompt("/goal go");
    await expect.poll(() => world.exists("asked") && world.read("asked")).toMatch(/"title":"Which\?","goal":\{/);
    expect(world.exists("f")).toBe(false);
  });

  test("while an approved file cannot be read, nothing writes, in the parent or a thread", async () => {
    const path = ".pi/weft-hooks.json";
    const world = await createWorld({ child: ok, files: { [path]: { hooks: { tool_call: [{ command: "true" }] } } } });
    await world.start({ onDialog: () => ({ confirmed: true }) }).run("hi");
    world.write({ [path]: '{"hooks": {"tool_call": [' });
    world.model.script = (request) =>
      request.isChild
        ? obedient(request)
        : steps(together(write("a"), spawn({ agent: "worker", task: "touch b", wait: true })), echo)(request);
    const { stdout } = await world.print(["-p", "go"]);
    expect([
      stdout.match(/nothing may write while a guard cannot be read/g).length,
      world.exists("a"),
      world.exists("b"),
    ]).toEqual([2, false, false]);
  });
});

test("a finding made beside a call reaches the parent, and a file URL does not lead out of a worktree", async () => {
  const finding = "The cause is in parse.ts. ".repeat(19);
  const world = await createWorld({
    git: true,
    agentFiles: SOLO,
    child: steps(() => ({ ...write(`file://${world.cwd}/a`), text: finding }), say("See above.")),
  });
  expect([(await reportOf(world.start(), "go", "solo")).text, world.exists("a")]).toEqual([
    `${finding.trim()}\n\nSee above.`,
    false,
  ]);
});
