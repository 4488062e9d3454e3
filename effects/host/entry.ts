import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { LIMITS } from "../../reducers/limits.ts";
import { killTree } from "../processes.ts";
import { receiveAnswer, send } from "./channel.ts";
import { ChildRun } from "./child-run.ts";
import { settleCredentials } from "./models.ts";
import { killGroups, pruneGroups, trackProcessGroups } from "./process-groups.ts";
import type { Launch, ToHost } from "./protocol.ts";
import { warmUp } from "./warm-up.ts";

/** How long an extension may take to shut down, or a forced child to write its outcome. */
const TIDY_UP_MS = 500;

const runs = new Map<string, { child: ChildRun; finished: Promise<void> }>();
let leaving: Promise<never> | undefined;

async function serve(launch: Launch, child: ChildRun): Promise<void> {
  const outcome = await child.run();
  await Promise.race([child.dispose().catch(() => {}), sleep(TIDY_UP_MS)]);
  runs.delete(launch.runId);
  // Jobs that a child left in the background end with it. A writer has the host to itself.
  if (runs.size === 0) killGroups();
  if (!leaving || outcome.kind === "completed")
    send({ type: "news", runId: launch.runId, news: { kind: "ended", outcome } });
}

function receive(message: ToHost): void {
  if (message.type === "orders") runs.get(message.runId)?.child.order(message.orders);
  else if (message.type === "answer") receiveAnswer(message.favourId, message.value);
  else if (message.type === "ping") {
    pruneGroups();
    send({ type: "pong" });
  } else if (message.type === "warm") {
    // If a launch is right behind it, a warm-up would only be in the way.
    setImmediate(() => warmUp(message.setting, () => runs.size === 0).catch(() => {}));
  } else if (!leaving) {
    const child = new ChildRun(message.launch);
    runs.set(message.launch.runId, { child, finished: serve(message.launch, child) });
  }
}

/** Lets running tools and replies finish, since a reply may be the report, then ends everything. */
async function leave(): Promise<never> {
  const allFinished = (ms: number): Promise<unknown> =>
    Promise.race([Promise.all([...runs.values()].map(({ finished }) => finished)), sleep(ms)]);
  for (const { child } of runs.values()) child.leave();
  await allFinished(LIMITS.shutdownGraceMs - 2 * TIDY_UP_MS);
  for (const { child } of runs.values()) child.gate.stop("");
  killGroups();
  await allFinished(TIDY_UP_MS);
  await Promise.race([settleCredentials(), sleep(TIDY_UP_MS)]);
  // The host leads a group too, which holds whatever was started without one.
  killTree(process.pid);
  return process.exit(0);
}

/** The extension that turns a Pi process into a host for threads. */
export default function threadHost(pi: ExtensionAPI): void {
  const leaveOnce = (): Promise<never> => {
    leaving ??= leave();
    return leaving;
  };
  pi.on("session_start", () => {
    // One child's stale timer must not end the others.
    process.on("uncaughtException", (error) => console.error(error));
    process.on("unhandledRejection", (error) => console.error(error));
    process.stderr.on("error", () => {});
    trackProcessGroups();
    process.on("disconnect", leaveOnce);
    process.on("message", receive);
  });
  pi.on("session_shutdown", leaveOnce);
}
