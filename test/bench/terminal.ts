import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOT } from "../support/scratch.ts";
import { call, say, spawn } from "../support/scripted-model.ts";
import { startTerminal } from "../support/terminal-pi.ts";
import { assistant, bigSession, writeSession } from "./big-session.ts";
import { figure, inScratch, median, TIMED_WEFT, target, timings } from "./measure.ts";

const IDLE_MS = 5000;

async function quit(terminal) {
  terminal.submit("/exit");
  await terminal.exited;
}

function longTranscript(scratch) {
  const messages = Array.from({ length: 2500 }, (_, index) => [
    assistant([
      { type: "text", text: `Step **${index}**: reading on.` },
      { type: "toolCall", id: `c${index}`, name: "bash", arguments: { command: `cat part-${index}.txt` } },
    ]),
    {
      role: "toolResult",
      toolCallId: `c${index}`,
      toolName: "bash",
      content: [{ type: "text", text: `output ${index}\n`.repeat(4) }],
      isError: false,
    },
  ]);
  return writeSession(
    join(scratch.home, "long.jsonl"),
    scratch.cwd,
    messages.flat().map((message) => ({ type: "message", message })),
  );
}

function busyPanel() {
  const tasks = Array.from({ length: 32 }, (_, index) => `Task ${index}`);
  const script = ({ isChild, last, step }) => {
    if (isChild) return { ...call("ls", { limit: step + 1 }), text: "Streaming words. ".repeat(60), streamMs: 2000 };
    return last.endsWith("go") ? spawn({ tasks }) : say("ok");
  };
  const settings = { weft: { threads: { maxConcurrency: 32, progress: false } } };
  return inScratch(script, { keep: false, settings }, async (scratch) => {
    const args = ["--session", bigSession(scratch, 1, longTranscript(scratch))];
    const terminal = startTerminal(scratch, { extensions: [TIMED_WEFT], args, columns: 160, rows: 50 });
    await terminal.shows("left");
    terminal.submit("go");
    await terminal.shows("32 running");
    terminal.press("panel");
    await terminal.shows("ACTIVE");
    terminal.press("tab", "tab");
    await terminal.shows("output 2499");
    terminal.press("r");
    await terminal.shows("Resume");
    const keys = [];
    for (let count = 1; count <= 80; count++) {
      await sleep(60);
      const start = performance.now();
      terminal.press("x");
      await terminal.shows(`: ${"x".repeat(count)}`);
      keys.push(performance.now() - start);
    }
    terminal.press("escape", "escape");
    await terminal.shows("ACTIVE", false);
    await quit(terminal);
    target(
      "a frame of panel, widget and footer",
      ["panel", "widget", "footer"].reduce((sum, name) => sum + median(timings(scratch, `view:${name}`)), 0),
      "ms",
      { atMost: 4 },
    );
    target("a key, until it shows", median(keys), "ms", { atMost: 16 });
  });
}

function busyDiff() {
  const tasks = Array.from({ length: 32 }, (_, index) => `Task ${index}`);
  const source = (word) =>
    Array.from({ length: 2500 }, (_, n) => `const value${n} = compute(${n}, "${word}");\n// kept\n`).join("");
  const script = ({ isChild, step }) => {
    if (isChild) return { ...call("ls", { limit: step + 1 }), text: "Streaming words. ".repeat(60), streamMs: 2000 };
    return [call("write", { path: "a.js", content: source("new") }), spawn({ tasks })][step] ?? say("ok");
  };
  const settings = { weft: { threads: { maxConcurrency: 32, progress: false } } };
  return inScratch(script, { keep: false, settings, git: true, files: { "a.js": source("old") } }, async (scratch) => {
    const terminal = startTerminal(scratch, { extensions: [TIMED_WEFT], columns: 160, rows: 50 });
    await terminal.shows("left");
    terminal.submit("/goal go");
    await terminal.shows(/1 file \+2500.*32 running/s);
    terminal.submit("/weft diff");
    await terminal.shows("value0 ");
    const keys = [];
    for (let count = 1; count <= 150; count++) {
      await sleep(40);
      const [start, before] = [performance.now(), terminal.line(3).translateToString()];
      terminal.press("down");
      await terminal.shows({ test: () => terminal.line(3).translateToString() !== before });
      keys.push(performance.now() - start);
    }
    terminal.press("escape");
    await terminal.shows("sideways", false);
    await quit(terminal);
    const frame = ["panel", "widget", "footer"].reduce(
      (sum, name) => sum + median(timings(scratch, `view:${name}`)),
      0,
    );
    target("with a diff of 7,500 lines open: a frame", frame, "ms", { atMost: 2 });
    target("with a diff of 7,500 lines open: a key, until it shows", median(keys), "ms", { atMost: 16 });
  });
}

function footerCost(size) {
  return inScratch(
    () => say("ok"),
    {},
    async (scratch) => {
      const terminal = startTerminal(scratch, {
        extensions: [TIMED_WEFT],
        args: ["--session", bigSession(scratch, size)],
      });
      await terminal.shows("left");
      for (let count = 1; count <= 40; count++) {
        terminal.press("x");
        await terminal.shows("x".repeat(count));
      }
      terminal.press("\x15");
      await quit(terminal);
      figure(`the footer, in a session of ${size * 10} entries`, median(timings(scratch, "view:footer")), "ms");
    },
  );
}

function idleCpu(name, extensions, prompts = []) {
  return inScratch(
    () => call("goal_update", { status: "waiting", evidence: "CI" }),
    {},
    async (scratch) => {
      const terminal = startTerminal(scratch, { extensions, args: ["--session", bigSession(scratch, 10), ...prompts] });
      const cpuMs = () => Number(readFileSync(`/proc/${terminal.pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;
      // V8 collects the garbage of start-up twice, in the first 20 seconds of quiet.
      await sleep(5 * IDLE_MS);
      const [before, bytes] = [cpuMs(), terminal.bytes];
      await sleep(IDLE_MS);
      figure(
        `main thread CPU in ${IDLE_MS / 1000} idle seconds, ${name}`,
        cpuMs() - before,
        `ms, ${terminal.bytes - bytes} bytes drawn`,
      );
    },
  );
}

export async function benchTerminal() {
  console.log("The terminal, with 32 threads streaming and a 5,000-message transcript open");
  await busyPanel();
  await busyDiff();
  for (const size of [10, 1000]) await footerCost(size);
  await Promise.all([
    idleCpu("bare Pi", []),
    idleCpu("with Weft", [ROOT]),
    idleCpu("with a goal that waits", [ROOT], ["/goal go"]),
  ]);
}
