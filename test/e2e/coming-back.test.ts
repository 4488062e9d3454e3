// What somebody finds who comes back to the terminal: the card, the bell, the history and the diffs.
import { describe, expect, test } from "vitest";
import { bash, call, complete, gate, hang, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, open } from "../support/world.ts";

const TABLE = "Two routes.\n\n| Route | File |\n|---|---|\n| cart | cart.js |";
const RAW = /<\/?report>|"action"|\[Weft|\|---/;
const write = (path, content) => call("write", { path, content });
const quiet = (tuiMode) => ({ tuiMode, quietStartup: true });

describe.each(["fullscreen", "regular"])("in %s mode", (tuiMode) => {
  test("history reads the same after /reload, /resume and /fork, and no row shows a state that has passed", async () => {
    const [first, second] = [gate(), gate()];
    const world = await createWorld({
      settings: quiet(tuiMode),
      parent: ({ last, step }) =>
        step === 0
          ? { calls: ["one", "two"].flatMap((name) => spawn({ name, task: name }).calls) }
          : say(last.includes("Late.") ? "Both in." : "Noted."),
      child: (request) => (request.first === "one" ? first.reply(say(TABLE)) : second.reply(say("Late.")))(),
    });
    const terminal = await open(world, { rows: 60 });
    async function readsWell(sign) {
      await terminal.shows(sign);
      await terminal.shows(/threads spawn one.*✓ one done.*│ cart +│ cart\.js/s);
      expect(terminal.screen()).not.toMatch(RAW);
    }
    terminal.submit("go");
    await terminal.shows("Noted.");
    first.open();
    await readsWell("1 done");
    terminal.submit("/reload");
    await readsWell("Reloaded");
    second.open();
    await terminal.shows("Both in.");
    await terminal.shows("running", false);
    expect(terminal.screen()).toMatch(tuiMode === "regular" ? /▸ two spawned/ : /✓ two done +main/);
    terminal.submit("thanks");
    await terminal.shows(/thanks\s+Noted/);
    terminal.submit("/fork");
    await terminal.shows("Fork from Message");
    terminal.press("enter");
    await readsWell("Forked");
    terminal.press("\x15");
    terminal.submit("/resume");
    await terminal.shows(/Resume Session.*go.*go/s);
    terminal.press("down", "enter");
    await readsWell("Resumed");
    terminal.submit("/subagents collect one");
    await terminal.shows(/Thread one \(\w+\): done\.\s+Two routes.*│ cart +│/s);
  });
});

test("the card follows a goal through a failing call, a live check and a refusal, and its end rings", async () => {
  const world = await createWorld({
    git: true,
    parent: steps(
      call("read", { path: "missing.txt" }),
      call("goal_update", { status: "working", evidence: "- [x] first\n- [ ] the second item" }),
      complete(),
      write("fixed", "a\nb\n"),
      complete("All is well."),
      say("Bye."),
    ),
  });
  const terminal = await open(world, { rows: 70 });
  const seen = { bytes: "", title: "" };
  terminal.onBytes = (data) => {
    seen.bytes += data;
  };
  terminal.emulator.onTitleChange((title) => {
    seen.title = title;
  });
  const check = `printf 'test \\033[2J%s\\n' 7; until test -e ${world.home}/go; do sleep 0.05; done; test -e fixed`;
  world.write({ "check.sh": check });
  terminal.submit('/goal --verify "sh check.sh" --max-cost 5 Mend it \x1b]0;mine\x07now');
  await terminal.shows(
    /completion claimed\s+test 7.*Goal verifying +Mend it.*│ test 7.*1\/2 · next: the second item.* of \$5\.00/s,
  );
  expect(terminal.screen()).toMatch(/read missing.txt.*✗ failed/s);
  expect(seen.bytes).not.toContain("777;notify");
  terminal.press("panel");
  await terminal.shows(/▌◆ Goal verifying.*test 7.*NOTES.*the second item/s);
  terminal.press("escape");
  world.write({ "../go": "" });
  await terminal.shows(/✓ Goal complete +Mend it.*1 file \+2 -0.*check passed.*→ Look over/s);
  expect(terminal.screen()).toMatch(/✗ goal completion not accepted\s+The check `sh check.sh` exited with status 1/);
  expect(terminal.screen()).not.toMatch(/Do not weaken|<output>/);
  expect(seen.bytes.match(/.777;notify.{30}/gs)).toEqual([expect.stringContaining("Weft;Goal complete: Mend it")]);
  expect(seen.title).toMatch(/^✓ Goal complete - Mend it/);
  terminal.submit("thanks");
  await terminal.shows("→ Look over", false);
  expect(seen.title).toMatch(/^π - Mend it/);
});

test("reopening shows an unfinished goal, unmerged work and orphans, and `m` merges only after its diff and a yes", async () => {
  const lines = Array.from({ length: 50_000 }, (_, n) => `line ${n}`).join("\n");
  const hostile = "evil\x1b[2J.bin";
  const world = await createWorld({
    git: true,
    parent: steps(
      spawn({ agent: "worker", name: "fix", task: "fix", isolation: "worktree", wait: true }),
      spawn({ name: "lost", task: "hang" }),
      say("Waiting."),
    ),
    child: (request) =>
      request.first.includes("hang")
        ? hang()
        : steps(write("big.txt", lines), write(hostile, "\0\x01"), say("Wrote."))(request),
  });
  const pi = world.start();
  await pi.prompt(`/goal Ship the thing\n${"A long objective.\n".repeat(10_000)}`);
  await world.model.request(({ isChild, first }) => isChild && first.includes("hang"));
  await pi.kill();
  const terminal = await open(world, { args: ["-c"], columns: 80, rows: 24 });
  await terminal.shows(
    /Goal paused +Ship the thing.*\/goal resume.*1 not merged.*■ lost.*orphaned.*✓ fix.*not merged yet/s,
  );
  terminal.submit("/goal");
  await terminal.shows(/Goal: paused\s+Ship the thing/);
  terminal.press("panel");
  await terminal.shows("▌■ Goal paused");
  terminal.press("tab", "s");
  await terminal.shows("lost is orphaned. Resume it with:");
  terminal.press("escape", "down", "m");
  await terminal.shows(/Changes of fix.*A big\.txt.*\+ +1 line 0.*Merge fix\? y\/n/s);
  terminal.press("enter", "end");
  await terminal.shows(/\+50000 line 49999.*evil\\u001b.*A binary file/s);
  terminal.resize(20, 8);
  await terminal.shows(/^ Merge fix\? y\/n/m);
  terminal.resize(80, 24);
  terminal.press("a", "y");
  await terminal.shows("Nothing was changed.");
  expect(world.exists("big.txt")).toBe(false);
  terminal.press("m");
  await terminal.shows("Merge fix?");
  terminal.press("y");
  await terminal.shows("Merged 2 files");
  terminal.press("tab", "?");
  await terminal.shows("Undo to this checkpoint");
  terminal.press("escape", "down", "u");
  await terminal.shows(/D big\.txt.*Go back to checkpoint 0\?/s);
  expect(world.exists("big.txt")).toBe(true);
  terminal.press("y");
  await terminal.shows("Took 2 files back");
  expect(world.exists("big.txt")).toBe(false);
});

test("a child's command shows its output as it runs, /weft diff opens the viewer, and /resume names goals", async () => {
  const world = await createWorld({
    git: true,
    parent: steps(write("a.txt", "mine\n"), spawn({ agent: "worker", task: "build it" }), say("Waiting.")),
    child: steps(bash("echo step $((6 * 7)); sleep 60")),
  });
  const terminal = await open(world, { rows: 40 });
  terminal.submit("/goal Build the parser");
  await terminal.shows(/Goal waiting.*● worker +build it +bash echo.* › step 42 +1% ctx/s);
  terminal.press("panel");
  await terminal.shows("ACTIVE");
  terminal.press("down");
  await terminal.shows(/\$ echo step.*│ step 42/s);
  terminal.press("escape");
  terminal.submit("/weft diff");
  await terminal.shows(/The goal's changes.*A a\.txt.*\+1 mine/s);
  terminal.press("escape");
  await terminal.shows("The goal's changes", false);
  terminal.submit("/goal edit");
  await terminal.shows("Edit the objective");
  terminal.press("escape");
  await terminal.shows(/^ The objective is unchanged/m);
  terminal.submit("/resume");
  await terminal.shows(/Resume Session.*› Build the parser/s);
});
