import { startPi } from "../support/rpc-pi.ts";
import { call, complete, say } from "../support/scripted-model.ts";
import { inScratch, median, TIMED_WEFT, target } from "./measure.ts";

const OBJECTIVE = "Make every part of the system a little better. ".repeat(88);

/** Each turn reads a new line of a file and stops. */
function playGoal(turns, onRequest, inspect) {
  let requests = 0;
  const script = (request) => {
    onRequest(request);
    const turn = Math.floor(requests / 2);
    if (requests++ % 2 === 1) return say("More to do.");
    return turn + 1 < turns ? call("read", { path: "lines.txt", offset: turn + 1, limit: 1 }) : complete();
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
  await playGoal(100, countBreaks, (scratch, file) => {
    const own = scratch
      .read(file)
      .split("\n")
      .filter((line) => /"customType":"weft|\[Weft goal/.test(line));
    target("requests that break the cached prefix, in 100 turns", breaks, "", { atMost: 0 });
    target("added to the session file per turn", Buffer.byteLength(own.join("\n")) / 100, "bytes", { atMost: 800 });
  });
  await playGoal(
    2010,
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
