import { GOAL_STOP_REASON } from "./decide-goal.ts";
import { isOpen, openThreads, providerOf, type State, type Thread } from "./state.ts";

/** Why a queued thread has not started. */
export type Hindrance =
  | { kind: "chain" | "writer" | "coolDown"; thread: Thread }
  | { kind: "slot" }
  /** Something outside this branch holds the checkout: another Pi, or a merge. */
  | { kind: "lock"; holder: string };

export interface Schedule {
  start: Thread[];
  /** Chain steps that will not run, because the step before did not finish. */
  cancel: Array<{ thread: Thread; reason: string }>;
  waiting: Map<string, Hindrance>;
}

/** What a writer needs for itself: its worktree, or else its checkout. */
const workplace = ({ spec }: Thread): string | undefined =>
  spec.access === "write" ? (spec.worktreeId ?? spec.checkout) : undefined;

/** The thread whose rate limit makes every thread on the same provider wait. */
export const coolingDown = (state: State, thread: Thread): Thread | undefined =>
  openThreads(state).find((other) => other.backOff?.rateLimited && providerOf(other) === providerOf(thread));

/** Proposes what may start. `lockHolder` names whoever else holds a writer's checkout. */
export function schedule(
  state: State,
  maxConcurrency: number,
  lockHolder: (thread: Thread) => string | undefined,
): Schedule {
  const result: Schedule = { start: [], cancel: [], waiting: new Map() };
  const open = openThreads(state);
  const running = open.filter((thread) => thread.status === "active");
  const anyCoolDown = running.some((thread) => thread.backOff?.rateLimited);

  function hindrance(thread: Thread): Hindrance | undefined {
    const place = workplace(thread);
    const writer = place && running.find((other) => workplace(other) === place);
    if (writer) return { kind: "writer", thread: writer };
    const limited = anyCoolDown && coolingDown(state, thread);
    if (limited) return { kind: "coolDown", thread: limited };
    if (running.length >= maxConcurrency) return { kind: "slot" };
    const holder = place && lockHolder(thread);
    return holder ? { kind: "lock", holder } : undefined;
  }

  for (const thread of open) {
    if (thread.status !== "queued") continue;
    const previous = thread.transcript ? undefined : state.threads.get(thread.after ?? "");
    if (previous && !isOpen(previous) && previous.status !== "done") {
      const inherited = previous.report?.cause === GOAL_STOP_REASON ? GOAL_STOP_REASON : undefined;
      const reason = inherited ?? `Not run: the step before it, ${previous.name}, is ${previous.status}.`;
      result.cancel.push({ thread, reason });
      continue;
    }
    const found: Hindrance | undefined =
      previous && isOpen(previous) ? { kind: "chain", thread: previous } : hindrance(thread);
    if (found) result.waiting.set(thread.id, found);
    else {
      result.start.push(thread);
      running.push(thread);
    }
  }
  return result;
}

/** Whether queued threads cannot start until somebody answers a question. */
export function questionBlocksQueue(state: State): boolean {
  const queued = openThreads(state).filter(({ status }) => status === "queued");
  const active = openThreads(state).filter(({ status }) => status === "active");
  const asking = active.filter(({ phase }) => phase === "asking");
  const blocks = (asker: Thread): boolean =>
    queued.some((thread) => workplace(thread) && workplace(thread) === workplace(asker));
  return queued.length > 0 && (asking.length === active.length || asking.some(blocks));
}
