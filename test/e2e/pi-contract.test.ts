// Each use of Pi's internals in effects/pi, on the oldest and the newest Pi that Weft supports.
import { describe, expect, test } from "vitest";
import { piAt } from "../support/install-apart.ts";
import { obedient, SOLO } from "../support/repository.ts";
import { PI_CLI } from "../support/scratch.ts";
import { call, gate, hang, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

describe.each([
  ["oldest", () => piAt("1.9.1")],
  ["newest", () => PI_CLI],
])("on the %s Pi", { timeout: 240_000 }, (_name, cli) => {
  test("terminal: /weft doctor finds every internal, the menu opens in mid-prompt, and Escape is seen while idle", async () => {
    const world = await createWorld({
      settings: { radiusIntroShown: true },
      parent: steps(spawn({ task: "a" }), say("Waiting.")),
      child: hang,
    });
    const terminal = world.terminal({ cli: cli(), rows: 90 });
    await terminal.shows("% left");
    terminal.submit("/weft doctor");
    await terminal.shows(/documented interface\s+(✓ .*\n *){13}✓ Completing a command/);
    for (const key of "try /varia") terminal.press(key);
    await terminal.shows("Choose a thinking level");
    terminal.press("escape");
    await terminal.shows("Choose a thinking level", false);
    terminal.press("\x15");
    terminal.submit("/goal go");
    await terminal.shows("goal waiting");
    terminal.press("escape");
    await terminal.shows("Paused with Escape");
  });

  test("executable, child-session, fresh-session: a thread starts, is steered word for word, and is on disk at once", async () => {
    const reply = gate();
    const world = await createWorld({
      weft: { threads: { extensions: [fixture("shutdown-marker.ts")] } },
      child: steps(reply.reply(call("ls", {})), ({ last }) => say(last)),
    });
    const pi = world.start({ cli: cli() });
    await pi.prompt("/subagents spawn scout go");
    expect(world.read(await pi.sessionFile())).toContain("thread.spawned");
    await world.model.request(({ isChild }) => isChild);
    await pi.prompt("/subagents steer scout /skill:none");
    reply.open();
    await pi.event("thread.steer_read");
    expect((await pi.event("thread.completed")).report.text).toContain("/skill:none");
    expect(world.exists("../shut-down")).toBe(true);
  });

  test("live-session: the calls after a merge see the merged files", async () => {
    const calls = [
      { name: "subagent", args: { action: "merge", threadId: "solo" } },
      { name: "read", args: { path: "a.txt" } },
      { name: "bash", args: { command: "cat a.txt" } },
    ];
    const world = await createWorld({
      git: true,
      files: { "a.txt": "old" },
      agentFiles: SOLO,
      parent: steps(spawn({ agent: "solo", task: "printf new > a.txt", wait: true }), { calls }, say("ok")),
      child: obedient,
    });
    const pi = world.start({ cli: cli() });
    await pi.run("go");
    expect(["read", "bash"].map((tool) => pi.toolResults(tool)[0].text)).toEqual(["new", "new"]);
  });

  test("prompts, end-batch: an objective takes a skill, a template and an image, and a wait ends its siblings' turn", async () => {
    const wait = { name: "goal_update", args: { status: "waiting", evidence: "CI", until: "false" } };
    const world = await createWorld({
      agentFiles: {
        "skills/ship/SKILL.md": "---\nname: ship\ndescription: Ships\n---\nTag it first.",
        "prompts/fix.md": "Mend $1 well.",
      },
      parent: () => ({ calls: [{ name: "ls", args: {} }, wait] }),
    });
    const pi = world.start({ cli: cli() });
    const data = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    expect((await pi.json("/goal", "/skill:shop v2")).message).toMatch(/The skills are: \/skill:ship/);
    await pi.send("prompt", {
      message: "/goal /skill:ship\nv2",
      images: [{ type: "image", data, mimeType: "image/png" }],
    });
    await pi.settled();
    expect((await pi.send("get_state")).sessionName).toBe("/skill:ship v2");
    await pi.run("/goal --replace /fix parser");
    const [first, second, ...more] = world.model.requests;
    expect([first.last, second.last, more]).toEqual([
      expect.stringMatching(/Tag it first.*v2/s),
      expect.stringContaining("Mend parser well."),
      [],
    ]);
    expect(first.body.messages.at(-1).content.at(-1).type).toBe("image_url");
  });

  test("stdout, command-line: a command's answer, and only that, reaches stdout, and --approve is seen", async () => {
    const world = await createWorld({ files: { "AGENTS.local.md": "A personal rule." } });
    await world.print(["--approve", "-p", "hi"], { cli: cli() });
    expect(world.model.requests[0].system).toContain("A personal rule.");
    expect((await world.print(["-c", "-p", "/weft state"], { cli: cli() })).stdout).toBe(
      '{"goal":null,"threads":[]}\n',
    );
  });

  test("models, mcp: every protocol's code loads without a request, and the MCP files are read as Pi reads them", async () => {
    const server = { command: process.execPath, args: [fixture("mcp-server.ts")] };
    const world = await createWorld({
      agentFiles: { "mcp.json": { mcpServers: { docs: server } } },
      files: { ".pi/mcp.json": { mcpServers: { docs: { enabled: false } } } },
    });
    const pi = world.start({
      cli: cli(),
      args: ["--approve"],
      env: { GATEWAY_URL: world.model.url },
      also: [fixture("internals-probe.ts")],
    });
    const { apis, connections, isVirtual, servers } = JSON.parse(await pi.command("/probe"));
    expect(apis).toEqual(expect.arrayContaining(["anthropic-messages", "openai-responses", "bedrock-converse-stream"]));
    expect([connections, isVirtual, servers]).toEqual([0, true, { docs: { ...server, enabled: false } }]);
  });
});
