import { playGoal, update } from "../simulation/stories.ts";
import { startPi } from "../support/rpc-pi.ts";
import { call, complete, say } from "../support/scripted-model.ts";
import { inScratch, median, TIMED_WEFT, target } from "./measure.ts";

const OBJECTIVE = "Make every part of the system a little better. ".repeat(88);

const read = (turn) => call("read", { path: "lines.txt", offset: turn + 1, limit: 1 });
const write = (turn) => call("write", { path: "lines.txt", content: `${turn}` });

/** Each turn makes one call and stops. */
function playTurns(turns, work, onRequest, inspect) {
  let requests = 0;
  const script = (request) => {
    onRequest(request);
    const turn = Math.floor(requests / 2);
    if (requests++ % 2 === 1) return say("More to do.");
    return turn + 1 < turns ? work(turn) : complete();
  };
  const options = {
    keep: false,
    files: { "lines.txt": "line\n".repeat(turns) },
    settings: { compaction: { enabled: false } },
  };
  return inScratch(script, options, async (scratch) => {
    const pi = startPi(scratch, { extensions: [TIMED_WEFT] });
    await pi.run(`/goal ${OBJECTIVE}`);
    const file = await pi.sessionFile();
    await pi.quit();
    inspect(scratch, file);
  });
}

export async function benchGoalCost() {
  console.log("A goal with a 4 KB objective");
  let breaks = 0;
  let before = "";
  const countBreaks = ({ body }) => {
    const now = JSON.stringify([body.tools, ...body.messages]).slice(0, -1);
    if (!now.startsWith(before)) breaks++;
    before = now;
  };
  await playTurns(100, write, countBreaks, (scratch, file) => {
    const own = scratch
      .read(file)
      .split("\n")
      .filter((line) => /"customType":"weft|\[Weft goal/.test(line));
    target("requests that break the cached prefix, in 100 turns", breaks, "", { atMost: 0 });
    target(
      "added to the session file per turn, with its checkpoint",
      Buffer.byteLength(own.join("\n")) / 100,
      "bytes",
      { atMost: 1000 },
    );
  });
  await playTurns(
    2010,
    read,
    () => {},
    (scratch) => {
      const turns = [0];
      for (const [name, ms] of JSON.parse(scratch.read("../timings.json"))) {
        turns[turns.length - 1] += ms;
        if (name === "agent_before_settle") turns.push(0);
      }
      for (const turn of [20, 2000])
        target(`Weft's handlers per turn, around turn ${turn}`, median(turns.slice(turn - 5, turn + 6)), "ms", {
          atMost: 2,
        });
    },
  );
}

export async function benchIdleRequests() {
  console.log("Requests that get a goal nowhere, on the simulated clock");
  const wait = await playGoal((step) =>
    update(step === 0 ? { status: "waiting", until: "ci", seconds: 1200 } : { status: "complete" }),
  );
  target("during a wait of 20 minutes", wait.times.filter((time) => time > 0 && time < 1_200_000).length, "", {
    atMost: 0,
  });
  const same = { calls: [{ name: "bash", arguments: { command: "npm test" } }] };
  const models = {
    "only talks": () => ({}),
    "repeats a call in one turn": () => same,
    "repeats a call on each turn": (step) => (step % 2 ? {} : same),
    "is blocked": () => update({ status: "blocked" }),
  };
  for (const [name, script] of Object.entries(models))
    target(`in all, by a model that ${name}`, (await playGoal(script)).times.length, "", { atMost: 10 });
}
