import { describe, expect, test } from "vitest";
import { processesOf } from "../support/processes.ts";
import { WEFT } from "../support/scratch.ts";
import { bash, call, fail, gate, hang, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, fixture, open } from "../support/world.ts";

const CORAL = 0xff7a66;
const NASTY = `\x1b[2J\x1b]0;title\x07\ttab 語語 😀 ${"x".repeat(1_000_000)}`;

function colorOf(terminal, text) {
  const lines = terminal.screen().split("\n");
  const row = lines.findIndex((line) => line.includes(text));
  return row < 0 ? undefined : terminal.line(row).getCell(lines[row].indexOf(text)).getFgColor();
}

describe.each(["fullscreen", "regular"])("in %s mode", (tuiMode) => {
  const settings = { tuiMode, quietStartup: true };

  test("the panel shows live threads, survives resizing and hostile text, and steers, stops, resumes and closes", async () => {
    const world = await createWorld({
      settings,
      parent: steps(
        spawn({
          tasks: [
            { name: "alpha", task: "first job" },
            { name: "beta", task: "second job" },
          ],
        }),
        say("Started."),
      ),
      child: (request) => {
        if (request.first === "first job") return steps({ ...call("ls", { path: NASTY }), text: NASTY }, hang)(request);
        const asks = { ...call("ask_parent", { question: "Which way?" }), thinking: "deep thoughts" };
        return request.last.includes("once more") ? say("Finished.") : steps(asks, hang)(request);
      },
    });
    const terminal = await open(world, { rows: 40 });
    terminal.submit("go");
    await terminal.shows(/Threads +\? 1 asking +● 1 running/);
    terminal.press("panel");
    await terminal.shows(/ACTIVE 2.*asks: Which way\?/s);
    for (const [columns, rows] of [
      [9, 4],
      [60, 12],
      [160, 40],
    ]) {
      terminal.resize(columns, rows);
      await terminal.shows(new RegExp(`^╭─{${columns - 2}}╮$`, "m"));
    }
    terminal.press("down", "t");
    await terminal.shows("deep thoughts");
    terminal.press("s", "Go left.", "enter");
    await world.model.request(({ isChild, last }) => isChild && last.includes("Go left."));
    terminal.press("k");
    await terminal.shows("Stop beta safely?");
    terminal.press("y");
    await terminal.shows(/DONE 1.*▌■ beta/s);
    terminal.press("r", "once more", "enter");
    await terminal.shows(/▌✓ beta/);
    terminal.press("enter");
    await terminal.shows("ACTIVE", false);
    await terminal.shows("Finished.");
    terminal.press("escape", "c");
    await terminal.shows("DONE 0");
    terminal.press("escape");
    await terminal.shows("ACTIVE", false);
    await terminal.shows("1 running");
  });

  test("/reload keeps threads and the look, and /new stops them after asking", async () => {
    const reply = gate();
    const world = await createWorld({ settings, child: steps(reply.reply(bash("echo after-reload")), hang) });
    const terminal = await open(world);
    terminal.submit("/subagents spawn worker go");
    await world.model.request(({ isChild }) => isChild);
    terminal.submit("/reload");
    await terminal.shows(/Reloaded.*1 running/s);
    reply.open();
    const request = await world.model.request(({ last }) => last.includes("after-reload"));
    await expect.poll(() => colorOf(terminal, "● 1")).toBe(CORAL);
    terminal.submit("/new");
    await terminal.shows("Stop the running threads?");
    terminal.press("enter");
    await terminal.shows(/New session/);
    await expect
      .poll(() => [request.cancelled, colorOf(terminal, "/model"), terminal.screen().includes("running")])
      .toEqual([true, CORAL, false]);
    terminal.submit("/exit");
    expect(await terminal.exited).toBe(0);
    await expect.poll(() => processesOf(world)).toEqual([]);
  });
});

describe("the look", () => {
  test("it comes on without writing the user's settings", async () => {
    const world = await createWorld({
      git: true,
      parent: steps(spawn({ action: "explode" }), spawn({ task: "go", wait: true }), say("Done.")),
      child: () => say("# Heading\n\nThe **report**."),
    });
    const terminal = await open(world, { columns: 120, rows: 50 });
    await terminal.shows(/Weft v\d.*Scripted Model scripted +\/model.*~\/project.*branch main.*╭─{118}╮/s);
    expect(colorOf(terminal, "/model")).toBe(CORAL);
    terminal.submit("go");
    await terminal.shows(
      /✗ threads invalid request.*✓ thread done +main medium · \d+s · 1 turn · 100 in, 10 out.*Done\./s,
    );
    await terminal.shows(
      /Scripted Model · scripted · medium · 100% left \(200k\) +main · \d+s · threads \$0.0011 · \$0.0044 · ~\/project/,
    );
    terminal.press("expand");
    await terminal.shows(/Task: go\s+Heading\s+The report\./);
    expect(JSON.parse(world.read(`${world.agentDir}/settings.json`))).not.toHaveProperty("theme");
  });

  test.each([
    ["the user has chosen one", { settings: { theme: "dark" } }, {}],
    ["the terminal is light", {}, { background: "ffff/ffff/ffff" }],
  ])("the theme stays off when %s", async (_name, options, terminalOptions) => {
    const terminal = await open(await createWorld(options), terminalOptions);
    expect(colorOf(terminal, "/model")).not.toBe(CORAL);
  });

  test("with every piece off the screen is bare Pi's, and the panel's key can be changed", async () => {
    const off = Object.fromEntries(
      ["header", "theme", "activity", "editor", "footer", "card", "widget", "failures", "notify"].map((piece) => [
        piece,
        false,
      ]),
    );
    const world = await createWorld({ settings: { quietStartup: true }, weft: { ui: { ...off, panelKey: "f2" } } });
    const [bare, dressed] = [[], [WEFT]].map((first) =>
      world.terminal({ extensions: [...first, fixture("ready.ts")] }),
    );
    for (const terminal of [bare, dressed]) {
      await terminal.shows("ready for a prompt");
      terminal.submit("hi");
      await terminal.shows(/^ ok.*↑100/ms);
    }
    await expect.poll(() => dressed.screen() === bare.screen()).toBe(true);
    dressed.press("\x1bOQ");
    await dressed.shows("No threads yet");
  });

  test("another extension's editor and status survive", async () => {
    const terminal = await open(await createWorld(), { extensions: [fixture("other-look.ts"), WEFT] });
    await terminal.shows(/the other editor.*% left.*the other status/s);
  });

  test("the editor takes several lines, and completes a skill in mid-prompt without sending", async () => {
    const world = await createWorld({
      agentFiles: { "skills/knots/SKILL.md": "---\nname: knots\ndescription: Ties knots\n---\nTie." },
    });
    const terminal = await open(world);
    terminal.press("first line", "shiftEnter", "use /kno");
    await terminal.shows(/│ first line.*│ use \/kno.*Ties knots/s);
    terminal.press("enter");
    await terminal.shows("use /skill:knots");
    terminal.press("in /tmp", "enter");
    expect((await world.model.request(() => true)).last).toBe("first line\nuse /skill:knots in /tmp");
  });

  test("/subagents completes verbs, roles and threads", async () => {
    const terminal = await open(await createWorld({ child: hang }));
    terminal.press("/subagents sp");
    await terminal.shows("→ spawn");
    terminal.press("tab", " sc");
    await terminal.shows(/→ scout +Finds/);
    terminal.press("tab", " look", "enter");
    await terminal.shows("1 running");
    terminal.press("/subagents steer s");
    await terminal.shows(/→ scout +active: look/);
  });
});

describe("Escape", () => {
  test.each([
    ["works", hang, /goal \ds/, {}],
    ["waits for a thread", steps(spawn({ task: "a" }), say("Waiting.")), "goal waiting", {}],
    ["backs off", () => fail(503, "overloaded"), /goal retries in [1-9]s/, {}],
    ["is in Pi's own retry", () => fail(503, "overloaded"), "Retrying", { retry: { baseDelayMs: 60_000 } }],
  ])("pauses a goal that %s", async (_name, parent, sign, settings) => {
    const world = await createWorld({ parent, settings, child: hang });
    const terminal = await open(world);
    terminal.submit("/goal the objective");
    await terminal.shows(sign);
    terminal.press("escape");
    await terminal.shows(/Goal paused: Paused with Escape.*goal paused/s);
    await terminal.shows("running", false);
  });

  test("only closes the panel or a selector, when one is open", async () => {
    const world = await createWorld({ parent: steps(spawn({ task: "a" }), say("Waiting.")), child: hang });
    const terminal = await open(world);
    terminal.submit("/goal the objective");
    await terminal.shows("goal waiting");
    for (const [command, sign] of [
      ["/subagents", "ACTIVE"],
      ["/variants", "Thinking Level"],
    ]) {
      terminal.submit(command);
      await terminal.shows(sign);
      terminal.press("escape");
      await terminal.shows(sign, false);
    }
    terminal.submit("/variants");
    await terminal.shows("Thinking Level");
    terminal.press("up", "enter");
    await terminal.shows(/· low ·.*goal waiting/);
  });
});

test("a question can be filtered, previewed, resized, answered in one's own words, recalled and cancelled", async () => {
  const options = [
    { label: "Red", preview: `**warm** ${NASTY}` },
    { label: "Blue", description: "calm", preview: "the sea" },
  ];
  const ask = (n) => call("question", { question: `Colour ${n}?`, options });
  const world = await createWorld({ parent: steps(ask(1), ask(2), ask(3), ask(4), say("Thanks.")) });
  const terminal = await open(world);
  const asked = (n) => terminal.shows(new RegExp(`^ Colour ${n}\\?`, "m"));
  terminal.submit("go");
  await terminal.shows(/› 1. Red.*warm/s);
  terminal.resize(12, 8);
  await terminal.shows(/^─{12}$/m);
  terminal.resize(100, 32);
  terminal.press("blu");
  await terminal.shows(/› 2. Blue.*the sea/s);
  terminal.press("enter");
  await asked(2);
  terminal.press("tab", "Sea green", "enter");
  await asked(3);
  terminal.press("tab", "up", "ish", "enter");
  await asked(4);
  terminal.press("escape");
  await terminal.shows("Thanks.");
  expect(world.model.requests.slice(1).map(({ last }) => last)).toEqual([
    "The user chose: Blue",
    "The user wrote: Sea green",
    "The user wrote: Sea greenish",
    expect.stringContaining("dismissed"),
  ]);
});

test("a long confirmation scrolls with its choices in view, and Enter is no yes", async () => {
  const old = Array.from({ length: 40 }, (_, n) => `old rule ${n}`).join("\n");
  const world = await createWorld({
    files: { "AGENTS.md": old },
    parent: steps(call("write", { path: "AGENTS.md", content: "the new rule" }), say("ok")),
  });
  const terminal = await open(world);
  terminal.submit("/init");
  await terminal.shows(/Replace AGENTS.md\?.*old rule 0.*y yes · n no/s);
  terminal.press("enter", "enter");
  await terminal.shows(/\+ *1 the new rule.*y yes/s);
  expect(world.read("AGENTS.md")).toBe(old);
  terminal.press("y");
  await terminal.shows("Reloaded");
  expect(world.read("AGENTS.md")).toBe("the new rule");
});
