// Keys go where the user meant them to.
import { expect, test } from "vitest";
import { call, gate, hang, say, spawn, steps } from "../support/scripted-model.ts";
import { createWorld, fixture, open } from "../support/world.ts";

const also = [fixture("asking-tool.ts")];

test.each([
  ["Weft's", spawn({ task: "more", model: "dear" }), /dearer|Scripted Dear|scripted\/dear/],
  ["another extension's", call("deploy", {}), /Deploy\?/],
])("%s dialog waits for a steer that is being typed, and takes none of its keys", async (_name, asks, title) => {
  const next = gate();
  const world = await createWorld({
    parent: steps(spawn({ name: "alpha", task: "job" }), next.reply(asks), say("Over.")),
    child: steps(call("ask_parent", { question: "Well?" }), hang),
  });
  const terminal = await open(world, { also });
  terminal.submit("go");
  await terminal.shows("1 asking");
  terminal.press("panel");
  await terminal.shows("ACTIVE");
  terminal.press("s", "first half, ");
  await terminal.shows("first half,");
  next.open();
  await terminal.shows("A dialog waits");
  terminal.paste("one\r\ntwo");
  terminal.press("enter");
  await world.model.request(({ isChild, last }) => isChild && last.includes("first half, one\ntwo"));
  await terminal.shows("ACTIVE", false);
  await terminal.shows(title);
  await terminal.shows("→ Yes");
  expect(world.model.parentRequests()).toHaveLength(2);
});

test("a dialog that opens over a draft in the editor takes neither its letters nor its Enter", async () => {
  const next = gate();
  const world = await createWorld({ parent: steps(next.reply(call("deploy", {})), ({ last }) => say(last)) });
  const terminal = await open(world, { also });
  terminal.submit("go");
  terminal.press("my dra");
  await terminal.shows("my dra");
  next.open();
  await terminal.shows("Deploy?");
  terminal.press("fx", "\x7f", "t", "enter", "enter", "down");
  await terminal.shows("→ No");
  terminal.press("\x03");
  await terminal.shows(/allowed: false.*│ my draft/s);
});

test("one Escape too many on leaving the panel leaves the goal at work", async () => {
  const world = await createWorld({ parent: steps(spawn({ task: "a" }), say("Waiting.")), child: hang });
  const terminal = await open(world);
  terminal.submit("/goal the objective");
  await terminal.shows("goal waiting");
  terminal.press("panel");
  await terminal.shows("ACTIVE");
  terminal.press("escape", "escape", "x");
  await terminal.shows(/│ x.*goal waiting/s);
  terminal.press("escape");
  await terminal.shows("goal paused");
});

test("a question's preview scrolls at 80x24, and a goal's question rings unless that is off", async () => {
  const preview = Array.from({ length: 40 }, (_, n) => `- point ${n}`).join("\n");
  const rings = async (notify) => {
    const world = await createWorld({
      weft: { ui: { notify } },
      parent: steps(call("question", { question: "Which?", options: [{ label: "This", preview }] })),
    });
    const terminal = world.terminal({ columns: 80, rows: 24, args: ["/goal choose"] });
    let bells = 0;
    terminal.emulator.onBell(() => bells++);
    await terminal.shows(/Which\?.*point 0.*point 9.*enter choose/s);
    terminal.press(...Array(4).fill("pageDown"));
    await terminal.shows("point 39");
    return bells;
  };
  expect(await Promise.all([true, false].map(rings))).toEqual([1, 0]);
});

test("keys that were meant for the panel do not answer a dialog that has just taken its place", async () => {
  const next = gate();
  const world = await createWorld({ parent: steps(next.reply(call("deploy", {})), ({ last }) => say(last)) });
  const terminal = await open(world, { also });
  terminal.submit("go");
  terminal.press("panel");
  await terminal.shows("No threads yet");
  next.open();
  await terminal.shows("→ Yes");
  terminal.press("s", "use v2", "enter");
  await terminal.shows("A dialog has opened while you typed");
  terminal.press("down", "enter");
  await terminal.shows("allowed: false");
});
