// Renders real screens to SVG: `npm run screenshots` for the README's, or with a folder for every screen at three widths.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { killAll } from "../support/processes.ts";
import { createScratch, ROOT } from "../support/scratch.ts";
import { bash, call, hang, say, spawn, startModel, steps } from "../support/scripted-model.ts";
import { startTerminal } from "../support/terminal-pi.ts";
import { pictureOf } from "./picture.ts";
import { GOAL, PROJECT, story } from "./story.ts";

const [folder] = process.argv.slice(2);
const FOR_README = ["goal", "panel"];

const TEAM = [
  ["worker", "checkout"],
  ["worker", "invoices"],
  ["scout", "routes"],
  ["scout", "schema"],
  ["security", "payments"],
  ["reviewer", "api"],
  ["planner", "rollout"],
  ["scout", "flags"],
  ["tester", "e2e"],
  ["scout", "logging"],
  ["scout", "config"],
  ["documenter", "guide"],
];

function team(request) {
  const usage = { input: 3000 + 700 * request.first.length, output: 200 };
  const tasks = TEAM.map(([agent, name]) => ({ agent, name, task: `Move ${name} to the new pricing rules` }));
  const question = {
    question: "Where should rounding happen?",
    options: [
      { label: "Per line", description: "matches the invoice", preview: "```js\nsum(lines.map(round))\n```" },
      { label: "On the total", description: "least error" },
    ],
  };
  if (!request.isChild)
    return request.last === "ask me"
      ? call("question", question)
      : request.step === 0
        ? spawn({ tasks })
        : say("Twelve threads are on it.");
  const read = call("read", { path: "cart.js" });
  const fix = call("edit", {
    path: "cart.js",
    edits: [{ oldText: "cents + item.cents", newText: "cents + item.cents * item.quantity" }],
  });
  const script = {
    checkout: steps(
      read,
      { ...fix, text: "`total()` ignores quantities, so I'll fix that first." },
      bash("node --test --test-reporter=dot && sleep 60"),
    ),
    payments: steps(read, call("ask_parent", { question: "Is the legacy webhook in scope?" })),
    routes: steps(read, say("Three routes still use the old prices.")),
    flags: steps(read, say("No flag guards pricing.")),
  }[request.first.split(" ")[1]];
  return Promise.resolve((script ?? steps(read, hang))(request)).then((reply) => ({ ...reply, usage }));
}

async function stage(script, columns, rows, play) {
  const model = await startModel(script);
  const weft = { threads: { reportBatchMs: 60_000 } };
  const scratch = createScratch(model.url, { files: PROJECT, git: true, settings: { quietStartup: true, weft } });
  // Pi warns at its start if it finds neither of these.
  scratch.writeAgent({ "bin/fd": "", "bin/rg": "" });
  const terminal = startTerminal(scratch, { extensions: [ROOT], columns, rows });
  const shoot = async (name, sign) => {
    await terminal.shows(sign);
    await sleep(400);
    const path = folder ? join(folder, `${name}-${columns}.svg`) : join(ROOT, "docs/images", `${name}.svg`);
    if (folder || FOR_README.includes(name)) writeFileSync(path, pictureOf(terminal));
  };
  await play(terminal, shoot).finally(() => {
    killAll(scratch);
    model.close();
    scratch.remove();
  });
}

if (folder) mkdirSync(folder, { recursive: true });
for (const columns of folder ? [60, 100, 160] : [110]) {
  await stage(story(150), columns, 50, async (terminal, shoot) => {
    await shoot("start", "left");
    terminal.submit(GOAL);
    await shoot("asking", "cents or");
    await shoot("goal", "explains");
    terminal.submit("/weft log");
    await shoot("log", "Next");
  });
  await stage(team, columns, 36, async (terminal, shoot) => {
    await terminal.shows("left");
    terminal.submit("Move everything to the new pricing rules");
    await terminal.shows("2 done");
    await shoot("threads", "1 asking");
    await sleep(2000);
    terminal.press("panel");
    await shoot("panel", "ACTIVE");
    terminal.press("enter");
    await shoot("zoom", "esc back");
    terminal.press("escape");
    await terminal.shows("esc close");
    terminal.press("escape");
    await terminal.shows("ACTIVE", false);
    terminal.submit("ask me");
    await shoot("question", "Per line");
  });
}
