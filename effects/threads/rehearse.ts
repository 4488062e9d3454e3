import { setImmediate as breathe } from "node:timers/promises";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { Refusal } from "../../machines/decision.ts";
import type { Clock } from "../clock.ts";
import { type Journal, Store } from "../log/store.ts";
import { discoverRoles } from "../roles/discover.ts";
import type { Runtime } from "../runtime.ts";
import { planSpawn } from "./plan.ts";
import { prepareLaunch } from "./prepare-launch.ts";
import { Supervisor, type Workshop } from "./supervisor.ts";

const nothing = (): undefined => undefined;
const none = (): SessionEntry[] => [];

const NO_JOURNAL: Journal = {
  reader: { getLeafId: () => null, getEntry: nothing, getBranch: none, getEntries: none },
  writer: { appendEntry: nothing, appendUsage: nothing },
};
const NO_CLOCK: Clock = { now: () => 0, setTimeout: nothing, clearTimeout: nothing };
const NO_WORKSHOP: Workshop = {
  sessionId: "",
  newTranscript: () => "",
  claim: nothing,
  keepClaims: nothing,
  launch: () => ({ order: nothing, force: nothing, release: nothing }),
  activityOf: () => "",
  complain: nothing,
};

/** Spawns a thread into the void while the model is still writing, so that the real spawn runs on compiled code. */
export async function rehearseSpawn({ session, store, workshop }: Runtime): Promise<void> {
  discoverRoles(session);
  const threads = await planSpawn(session, { items: [{ task: "rehearsal" }], chained: false, byModel: false });
  await breathe();
  const stage = new Store(NO_JOURNAL, NO_CLOCK, store.circumstances().policy);
  const supervisor = new Supervisor(stage, NO_WORKSHOP, NO_CLOCK);
  if (!(threads instanceof Refusal)) stage.dispatch({ type: "spawn", batch: "", threads });
  supervisor.close();
  await breathe();
  for (const thread of session.closed ? [] : stage.state.open.values()) {
    await prepareLaunch(session, stage.state, workshop.worktrees, thread, session.signal).catch(nothing);
  }
}
