import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { playUsageLimit } from "../simulation/stories.ts";
import { installApart } from "../support/install-apart.ts";
import { REAL_MODELS, useRealProviders } from "../support/providers.ts";
import { startPi } from "../support/rpc-pi.ts";
import { ROOT } from "../support/scratch.ts";
import { call, complete, say, spawn, steps } from "../support/scripted-model.ts";
import { figure, inScratch, target } from "./measure.ts";

const MARK = "You are the benchmark's reader.";
const TASKS = Array.from({ length: 8 }, (_none, index) => `Read notes.txt for reader ${index}`);
const conversationOf = (tokens) => "Remember all of this. ".repeat((tokens * 4) / 22);
const billOf = (requests) => requests.reduce((sum, { bill }) => sum + bill.billed, 0);

function contestants() {
  const peers = installApart("pi-subagents@0.88.1", "@tintinweb/pi-subagents@0.19.0");
  const tasks = TASKS.map((task) => ({ agent: "reader", task }));
  const agent = (prompt) => ({
    prompt,
    description: prompt,
    subagent_type: "reader",
    run_in_background: false,
    inherit_context: true,
  });
  return {
    Weft: [ROOT, spawn({ tasks, context: "fork", wait: true })],
    "@tintinweb/pi-subagents": [
      join(peers, "@tintinweb/pi-subagents"),
      { calls: TASKS.map((task) => ({ name: "Agent", args: agent(task) })) },
    ],
    "pi-subagents": [
      join(peers, "pi-subagents"),
      call("subagent", { workflow: "parallel", async: false, context: "fork", args: { tasks } }),
    ],
  };
}

function forks([path, delegation], model) {
  const isReader = ({ system, text }) => (system + text).includes(MARK);
  const script = (request) => {
    if (!isReader(request)) return request.last === "go" ? delegation : say("ok");
    const reads = request.text.split("Some notes.").length - 1;
    return sleep(300, reads < 2 ? call("read", { path: "notes.txt", limit: reads + 1 }) : say("It holds notes."));
  };
  const options = {
    files: { "notes.txt": "Some notes.\n" },
    agentFiles: { "agents/reader.md": `---\nname: reader\ndescription: Reads one file\ntools: read\n---\n${MARK}\n` },
  };
  return inScratch(script, options, async (scratch, server) => {
    useRealProviders(scratch, server.url);
    const pi = startPi(scratch, { extensions: [path], args: ["--model", model] });
    await pi.run(conversationOf(60_000));
    await pi.run("go");
    const requests = server.requests.filter(isReader);
    if (requests.length !== 24 || requests.some(({ bill }) => bill.tokens < 60_000))
      throw new Error(
        `${path} did not make 24 requests with the conversation, but ${requests.length}: ${JSON.stringify(pi.toolResults("subagent")).slice(0, 600)}`,
      );
    return billOf(requests);
  });
}

/** Time runs 270 times as fast: Pi refreshes after 1 s in place of 270, and the cache lives 1.11 s in place of 300. */
function sleepingGoal(cacheWarming) {
  const SPEED = 270;
  const parent = steps(spawn({ task: "a" }), say("Waiting."), complete(), say("Done."));
  let asleep;
  const script = async (request) => {
    if (!request.isChild) return parent(request);
    await asleep;
    return sleep((20 * 60_000) / SPEED, say("done"));
  };
  return inScratch(
    script,
    {
      settings: { cacheWarming },
      files: { "AGENTS.md": conversationOf(120_000) },
      now: () => performance.now() * SPEED,
    },
    async (scratch, server) => {
      useRealProviders(scratch, server.url, {
        modelOverrides: { "claude-sonnet-4-6": { promptCache: { short: 11 } } },
      });
      const pi = startPi(scratch, { args: ["--model", REAL_MODELS.anthropic] });
      asleep = server.request(({ step }) => step === 1);
      await pi.prompt("/goal go");
      await pi.event("goal.completed");
      return billOf(
        server
          .parentRequests()
          .slice(2)
          .filter(({ step }) => step <= 2),
      );
    },
  );
}

export async function benchBill() {
  const all = contestants();
  for (const [rules, model] of [
    ["Anthropic's", REAL_MODELS.anthropic],
    ["OpenAI's", REAL_MODELS.responses],
  ]) {
    console.log(`Eight forks of a 60k-token conversation, three requests each, by ${rules} caching rules`);
    const bills = {};
    for (const [name, one] of Object.entries(all)) bills[name] = await forks(one, model);
    for (const [name, billed] of Object.entries(bills)) figure(name, billed / 1000, "k tokens billed");
    const { Weft, ...peers } = bills;
    target("the cheapest peer over Weft", Math.min(...Object.values(peers)) / Weft, "times", { atLeast: 2.8 });
  }
  console.log("A goal with a 120k-token context that sleeps 20 minutes on a thread");
  target(
    "its refreshes and its wake over a cold wake",
    (await sleepingGoal("idle")) / (await sleepingGoal("off")),
    "times",
    { atMost: 0.5 },
  );
  console.log(
    "Requests that a five-hour limit refuses a goal with three threads, after the first round, on the simulated clock",
  );
  target("with a stated reset", (await playUsageLimit({ isStated: true, isAwake: true })).refused.length, "", {
    atMost: 0,
  });
  figure("with none", (await playUsageLimit({ isStated: false, isAwake: true })).refused.length, "");
}
