import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { LIMITS } from "../../reducers/limits.ts";
import { killTree } from "../os/processes.ts";
import { abandonRequests, receiveAnswer, send } from "./channel.ts";
import { ChildLaunch, TIDY_UP_MS } from "./launch.ts";
import { settleCredentials } from "./models.ts";
import { endProcesses, pruneGroups, trackProcessGroups } from "./process-groups.ts";
import type { Launch, ToHost } from "./protocol.ts";
import { warmUp } from "./warm-up.ts";

const launches = new Map<string, { child: ChildLaunch; finished: Promise<void> }>();
let leaving: Promise<never> | undefined;

async function serve(launch: Launch, child: ChildLaunch): Promise<void> {
  const outcome = await child.run();
  launches.delete(launch.launchId);
  // Readers share a host, so what their extensions have started ends with the last of them.
  if (launches.size === 0) endProcesses();
  if (!leaving || outcome.kind === "completed")
    send({ type: "event", launchId: launch.launchId, event: { kind: "ended", outcome } });
}

function receive(message: ToHost): void {
  if (message.type === "desired") launches.get(message.launchId)?.child.update(message.desired);
  else if (message.type === "answer") receiveAnswer(message.requestId, message.value);
  else if (message.type === "ping") {
    pruneGroups();
    send({ type: "pong" });
  } else if (message.type === "warm") {
    // If a launch is right behind it, a warm-up would only be in the way.
    setImmediate(() => launches.size === 0 && warmUp(message.config).catch(() => {}));
  } else if (!leaving) {
    const child = new ChildLaunch(message.launch);
    launches.set(message.launch.launchId, { child, finished: serve(message.launch, child) });
  }
}

/** Lets running tools and replies finish, since a reply may be the report, then ends everything. */
async function leave(): Promise<never> {
  const allFinished = (ms: number): Promise<unknown> =>
    Promise.race([Promise.all([...launches.values()].map(({ finished }) => finished)), sleep(ms)]);
  for (const { child } of launches.values()) child.leave();
  abandonRequests();
  await allFinished(LIMITS.shutdownGraceMs - 2 * TIDY_UP_MS);
  for (const { child } of launches.values()) child.gate.stop("");
  endProcesses();
  await allFinished(TIDY_UP_MS);
  await Promise.race([settleCredentials(), sleep(LIMITS.loginRefreshMs)]);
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
