// Times what a user does after a night's work, through each interface, at the usual size and at ten times that.
import { setTimeout as sleep } from "node:timers/promises";
import { obedient, SOLO } from "../support/repository.ts";
import { runPi, startPi } from "../support/rpc-pi.ts";
import { ROOT } from "../support/scratch.ts";
import { call, complete, say, spawn } from "../support/scripted-model.ts";
import { startTerminal } from "../support/terminal-pi.ts";
import { inScratch } from "./measure.ts";

const USUAL = { files: 1000, edits: 30, merged: 20, roles: 20 };
const USER_EDITS_EVERY = 5;

const many = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_none, n) => entry(n)));
const nameOf = (n) => `src/part${n % 50}/file${n}.js`;
const source = (n, word) => Array.from({ length: 60 }, (_none, line) => `const ${word}${line} = ${n};\n`).join("");

function night(scale) {
  const size = Object.fromEntries(Object.entries(USUAL).map(([key, count]) => [key, count * scale]));
  const times = {};
  const timed = async (name, work) => {
    const start = performance.now();
    await work();
    times[name] = performance.now() - start;
  };
  const task = `mkdir new; for n in $(seq ${size.merged}); do seq 60 > new/$n; done`;
  const calls = Object.entries({
    "tool: a worktree thread, to its report": spawn({ agent: "solo", task, wait: true }),
    "tool: diff": spawn({ action: "diff", threadId: "solo" }),
    "tool: merge": spawn({ action: "merge", threadId: "solo" }),
    "tool: roles": spawn({ action: "roles", message: "database migrations" }),
    "tool: a claim, with its check": complete(),
  });
  let project;
  let last;
  const script = async (request) => {
    const { step, isChild, at } = request;
    if (isChild) return obedient(request);
    const [name, reply = say("Done.")] = calls[step - size.edits] ?? [];
    if (last?.name) times[last.name] = at - last.request.answeredAt;
    last = { name, request };
    if (step >= size.edits) return reply;
    await sleep(100);
    if (step % USER_EDITS_EVERY === 0) project.write({ "notes.md": `${step}` });
    return call("write", { path: nameOf(step), content: source(step, "new") });
  };
  const role = (n) => [`agents/role${n}.md`, `---\ndescription: Looks after part ${n} of the database\n---\nWork.`];
  const options = {
    keep: false,
    git: true,
    files: many(size.files, (n) => [nameOf(n), source(n, "old")]),
    agentFiles: { ...SOLO, ...many(size.roles, role), "bin/fd": "", "bin/rg": "" },
    settings: { compaction: { enabled: false } },
  };
  return inScratch(script, options, async (scratch) => {
    project = scratch;
    const pi = startPi(scratch);
    await pi.run("/goal --verify true go");
    const commands = ["/goal", "/weft checkpoints", "/weft diff", "/weft log", "/weft doctor", "/subagents diff solo"];
    for (const command of [...commands, "/weft undo --yes start", "/weft undo --yes"])
      await timed(`RPC: ${command}`, async () => {
        const [, name, rest] = /(\S+) ?(.*)/.exec(command);
        const { ok, message } = await pi.json(name, rest);
        if (!ok) throw new Error(message);
      });
    await pi.quit();
    await timed("print: /weft diff, with Pi's start", () => runPi(scratch, ["-c", "-p", "/weft diff"]));

    const terminal = startTerminal(scratch, { extensions: [ROOT], args: ["-c"], columns: 120, rows: 40 });
    await timed("TUI: reopening, until the card has its files", () => terminal.shows(/\d+ files \+\d/));
    for (const [command, shown] of [
      ["/weft log", "by the parent"],
      ["/weft diff", "sideways"],
      ["/subagents", "CHECKPOINTS"],
    ]) {
      await timed(`TUI: ${command}`, () => {
        terminal.submit(command);
        return terminal.shows(shown);
      });
      if (command === "/weft log") continue;
      terminal.press("escape");
      await terminal.shows(shown, false);
    }
    return times;
  });
}

export async function benchFeatures() {
  const { files, edits, merged, roles } = USUAL;
  console.log(`${files} files, ${edits} edits, a merge of ${merged} files and ${roles} roles; and ten times each`);
  const [usual, large] = [await night(1), await night(10)];
  for (const [name, ms] of Object.entries(usual))
    console.log(`  ${name.padEnd(56)}${[ms, large[name]].map((one) => `${Math.round(one)} ms`.padStart(11)).join("")}`);
}
