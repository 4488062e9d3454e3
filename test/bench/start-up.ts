import { startPi } from "../support/rpc-pi.ts";
import { ROOT } from "../support/scratch.ts";
import { ok } from "../support/scripted-model.ts";
import { startTerminal } from "../support/terminal-pi.ts";
import { bigSession } from "./big-session.ts";
import { figure, inScratch, interleaved, RUNS, target } from "./measure.ts";

async function openRpc(scratch, extensions, args = []) {
  const start = performance.now();
  const pi = startPi(scratch, { extensions, args });
  await pi.send("get_state");
  const ms = performance.now() - start;
  await pi.quit();
  return { ms };
}

/** Until a command is answered: Pi draws its editor before it has started the extensions. */
async function openTerminal(scratch, extensions) {
  const start = performance.now();
  const terminal = startTerminal(scratch, { extensions });
  await terminal.shows("[Context]");
  const ms = performance.now() - start;
  terminal.kill();
  await terminal.exited;
  return { ms };
}

export async function benchStartUp() {
  console.log("Start-up");
  const options = {
    files: { "AGENTS.md": "Rules." },
    agentFiles: { "bin/fd": "", "bin/rg": "", "../../empty.ts": "export default () => {};" },
  };
  for (const [mode, open] of Object.entries({ RPC: openRpc, TUI: openTerminal })) {
    const { bare, empty, weft } = await inScratch(ok, options, (scratch) =>
      interleaved(
        {
          bare: () => open(scratch, []),
          empty: () => open(scratch, [`${scratch.home}/empty.ts`]),
          weft: () => open(scratch, [ROOT]),
        },
        RUNS * 5,
      ),
    );
    figure(`${mode}: bare Pi`, bare.ms, "ms");
    figure(`${mode}: with an empty extension, over bare Pi`, empty.ms / bare.ms, "x");
    target(`${mode}: with Weft, over bare Pi`, weft.ms / bare.ms, "x", { atMost: 1.1 });
  }
}

export async function benchBigSession() {
  console.log("Opening a session of n threads and n goal turns: time beyond bare Pi");
  const extra = (size) =>
    inScratch(ok, {}, async (scratch) => {
      const args = ["--session", bigSession(scratch, size)];
      const { bare, weft } = await interleaved({
        bare: () => openRpc(scratch, [], args),
        weft: () => openRpc(scratch, [ROOT], args),
      });
      return weft.ms - bare.ms;
    });
  const usual = await extra(1000);
  target("n = 1,000", usual, "ms", { atMost: 150 });
  target("n = 10,000, over n = 1,000", (await extra(10_000)) / usual, "x", { atMost: 10 });
}

export function benchRequestSize() {
  console.log("Constant bytes added to each request, with everything on");
  return inScratch(ok, {}, async (scratch, model) => {
    for (const extensions of [[], [ROOT]]) await startPi(scratch, { extensions }).run("hi");
    await startPi(scratch, { extensions: [ROOT] }).run("/goal hi");
    const constant = ({ body }) => Buffer.byteLength(JSON.stringify([body.tools, body.messages[0]]));
    const [bare, chat, goal] = model.requests.map(constant);
    target("in a chat", chat - bare, "bytes", { atMost: 4600 });
    target("in a goal", goal - bare, "bytes", { atMost: 4600 });
  });
}
