// Renders real screens to SVG: `npm run screenshots` for the README's, or with a folder for every screen at each size, in both modes and on white.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { killAll } from "../support/processes.ts";
import { createScratch, ROOT } from "../support/scratch.ts";
import { bash, call, complete, hang, say, spawn, startModel, steps } from "../support/scripted-model.ts";
import { startTerminal } from "../support/terminal-pi.ts";
import { pictureOf } from "./picture.ts";
import { GOAL, PROJECT, story } from "./story.ts";

const [folder] = process.argv.slice(2);
const FOR_README = ["card", "diff", "log"];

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
  const usage = { input: 3000 + 100 * (request.first.length % 60), output: 200 };
  const tasks = TEAM.map(([agent, name]) => ({ agent, name, task: `Move ${name} to the new pricing rules` }));
  const question = {
    question: "Where should rounding happen?",
    options: [
      {
        label: "Per line",
        description: "matches the invoice",
        preview: `\`\`\`js\n${"sum(lines.map(round))\n".repeat(30)}\`\`\``,
      },
      { label: "On the total", description: "least error" },
    ],
  };
  if (!request.isChild) {
    const notes =
      "- [x] List the old rules\n- [x] Write the new ones\n- [ ] Move every caller\n- [ ] Delete the old table";
    const parent = steps(
      call("read", { path: "prices.js" }),
      call("write", { path: "rules.js", content: "export const rules = [];\n" }),
      call("goal_update", { status: "working", evidence: notes }),
      complete("The rules are written."),
      spawn({ tasks }),
    );
    if (request.last === "ask me") return call("question", question);
    return request.step < 5 ? parent(request) : say("Twelve threads are on it.");
  }
  const read = call("read", { path: "cart.js" });
  const fix = call("edit", {
    path: "cart.js",
    edits: [{ oldText: "cents + item.cents", newText: "cents + item.cents * item.quantity" }],
  });
  const script = {
    checkout: steps(
      read,
      { ...fix, text: "`total()` ignores quantities, so I'll fix that first." },
      bash("node --test --test-reporter=tap | tail -8 && sleep 60"),
    ),
    payments: steps(read, call("ask_parent", { question: "Is the legacy webhook in scope?" }), hang),
    routes: steps(
      read,
      say(
        "Two routes still use the old prices.\n\n| Route | File |\n|---|---|\n| `/cart` | cart.js |\n| `/pay` | pay.js |",
      ),
    ),
    flags: steps(read, say("No flag guards pricing.")),
  }[request.first.split(" ")[1]];
  return Promise.resolve((script ?? steps(read, hang))(request)).then((reply) => ({ ...reply, usage }));
}

async function stage(script, { columns, rows, tuiMode, isLight }, play) {
  const model = await startModel(script);
  const weft = { threads: { reportBatchMs: 60_000 } };
  const settings = { quietStartup: true, tuiMode, weft };
  const scratch = createScratch(model.url, { files: PROJECT, git: true, settings });
  // Pi warns at its start if it finds neither of these.
  scratch.writeAgent({ "bin/fd": "", "bin/rg": "" });
  const background = isLight ? "ffff/ffff/ffff" : undefined;
  const terminal = startTerminal(scratch, { extensions: [ROOT], columns, rows, background });
  const shoot = async (name, sign) => {
    await terminal.shows(sign);
    await sleep(400);
    const file = `${name}-${columns}-${tuiMode}${isLight ? "-light" : ""}.svg`;
    const path = folder ? join(folder, file) : join(ROOT, "docs/images", `${name}.svg`);
    if (folder || FOR_README.includes(name)) writeFileSync(path, pictureOf(terminal, isLight));
  };
  await play(terminal, shoot).finally(() => {
    killAll(scratch);
    model.close();
    scratch.remove();
  });
}

async function leavePanel(terminal) {
  terminal.press("escape");
  await terminal.shows("esc close");
  terminal.press("escape");
  await terminal.shows("esc close", false);
}

const SIZES = [
  [80, 24],
  [120, 40],
  [200, 50],
];
const everyTerminal = SIZES.flatMap(([columns, rows]) =>
  [{ tuiMode: "fullscreen" }, { tuiMode: "regular" }, { tuiMode: "fullscreen", isLight: true }].map((look) => ({
    columns,
    rows,
    ...look,
  })),
);

if (folder) mkdirSync(folder, { recursive: true });
for (const look of folder ? everyTerminal : [{ columns: 110, rows: 40, tuiMode: "fullscreen" }]) {
  await stage(story(150), look, async (terminal, shoot) => {
    await shoot("start", "left");
    terminal.submit(GOAL);
    await shoot("finished", "explains");
    terminal.press("panel");
    await shoot("goal", "esc close");
    terminal.press("d");
    await shoot("diff", "sideways");
    await leavePanel(terminal);
    terminal.submit("/weft log");
    await shoot("log", "Next");
  });
  await stage(team, look, async (terminal, shoot) => {
    await terminal.shows("left");
    terminal.submit('/goal --verify "node --test" --max-cost 5 --max-time 8h Move everything to the new pricing rules');
    await terminal.shows("2 done");
    await sleep(2000);
    await shoot("card", "2 done");
    terminal.press("panel");
    await terminal.shows("ACTIVE");
    terminal.press("down");
    await shoot("panel", "ACTIVE");
    terminal.press("?");
    await shoot("help", "Keys");
    await leavePanel(terminal);
    terminal.submit("ask me");
    await shoot("question", "Per line");
    terminal.press("escape");
    await terminal.shows("Dismissed");
    terminal.submit("/goal pause");
    await shoot("paused", "Goal paused  ");
  });
}
