import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { toLogEntry } from "../../effects/log/facts.ts";
import { ENTRY_TYPE } from "../../effects/log/names.ts";
import type { State } from "../../machines/state.ts";
import type { WeftEvent } from "../../reducers/entry.ts";
import { formatDuration, oneLine, plural } from "../../reducers/text.ts";
import { narrate } from "./narrate.ts";

/** A timeline longer than this keeps its turning points and its end, and folds the rest. */
const UNFOLDED_LINES = 80;
const LAST_LINES = 25;
const MAX_LINES = 150;
/** Fewer turns than this between two lines go unmentioned. */
const QUIET_TURNS = 5;

interface Moment {
  at: number;
  kind: WeftEvent["type"] | "said" | "compacted";
  text: string | undefined;
}

const TURNING_POINT =
  /^(said|goal\.(started|edited|resumed|options_changed|paused|blocked|completed|cleared)|checkpoint\.undone)$/;

/** What a folded stretch is summed up by. */
const COUNTED: Partial<Record<Moment["kind"], string>> = {
  "goal.turn_ended": "turn",
  "goal.trial_ended": "trial",
  "checkpoint.taken": "checkpoint",
  "thread.spawned": "thread",
  "thread.failed": "failed thread",
  "worktree.merged": "merge",
  "goal.wait_requested": "wait",
  "goal.backed_off": "back-off",
  "goal.verification_failed": "refused claim",
  compacted: "compaction",
};

function momentsOf(entry: SessionEntry, state: State): Moment[] {
  const at = Date.parse(entry.timestamp);
  return toLogEntry(entry).facts.flatMap((fact): Moment[] => {
    if (fact.kind === "said") return [{ at, kind: fact.kind, text: `› You: ${oneLine(fact.text, 160)}` }];
    if (fact.kind === "compacted") return [{ at, kind: fact.kind, text: "· The conversation was compacted" }];
    return fact.kind === "events"
      ? fact.events.map((event) => ({ at: event.at, kind: event.type, text: narrate(event, state) }))
      : [];
  });
}

function summaryOf(stretch: readonly Moment[]): Moment[] {
  const byKind = Object.groupBy(stretch, ({ kind }) => kind);
  const [first] = stretch;
  const hidesLines = stretch.some(({ text }) => text);
  if (!first || (!hidesLines && (byKind["goal.turn_ended"]?.length ?? 0) < QUIET_TURNS)) return [];
  const counts = Object.entries(COUNTED).flatMap(([kind, noun]) => {
    const count = byKind[kind as Moment["kind"]]?.length;
    return count ? [plural(count, noun)] : [];
  });
  const span = formatDuration((stretch.at(-1)?.at ?? 0) - first.at);
  return [{ ...first, text: `… ${counts.join(", ") || plural(stretch.length, "event")}, over ${span}` }];
}

/** What has happened on a branch since Weft first did something, a line for each thing, under the day's date. */
export function timeline(branch: readonly SessionEntry[], state: State): string[] {
  const start = branch.findIndex((entry) => entry.type === "custom" && entry.customType === ENTRY_TYPE);
  const moments = start < 0 ? [] : branch.slice(start).flatMap((entry) => momentsOf(entry, state));
  const told = moments.filter(({ text }) => text);
  const kept = new Set(
    told.filter(
      ({ kind }, index) =>
        told.length <= UNFOLDED_LINES || index >= told.length - LAST_LINES || TURNING_POINT.test(kind),
    ),
  );
  const shown: Moment[] = [];
  const stretch: Moment[] = [];
  for (const moment of moments) {
    if (kept.has(moment)) shown.push(...summaryOf(stretch.splice(0)), moment);
    else stretch.push(moment);
  }
  shown.push(...summaryOf(stretch));
  const dayOf = (moment: Moment | undefined): string | undefined => moment && new Date(moment.at).toDateString();
  const lines = shown
    .slice(-MAX_LINES)
    .flatMap((moment, index, all) => [
      ...(dayOf(moment) === dayOf(all[index - 1]) ? [] : [`${dayOf(moment)}`]),
      `${new Date(moment.at).toTimeString().slice(0, 8)}  ${moment.text}`,
    ]);
  return shown.length > MAX_LINES ? ["Earlier events are in the session file.", ...lines] : lines;
}
