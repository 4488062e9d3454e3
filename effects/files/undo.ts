import { checkUndo } from "../../machines/checkpoint/decide.ts";
import { noCheckpoints } from "../../machines/checkpoint/find.ts";
import { Refusal } from "../../machines/decision.ts";
import { isUndoing, type State } from "../../machines/state.ts";
import type { Author, UndoEnd } from "../../reducers/checkpoint/events.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import type { EventBody } from "../../reducers/event-schema.ts";
import { formatLines, listed, nameList, shownPath } from "../../reducers/text.ts";
import type { Store } from "../log/store.ts";
import { until } from "../log/until.ts";
import { checkoutLock } from "../os/lock.ts";
import { repositoryRoot } from "../os/paths.ts";
import { positionOf } from "./git.ts";
import { checkKept, withUsersChanges } from "./history.ts";
import type { Recorder } from "./recorder.ts";
import type { FileChange } from "./store.ts";

export interface UndoPlan {
  number: number;
  from: string;
  to: string;
  changes: FileChange[];
}

/** Where to go back to: `target`'s files, with whatever the user has changed after the first of the `later` checkpoints. */
export type ChooseTarget = (state: State) => { target: Checkpoint; later: readonly Checkpoint[] } | Refusal;

const placeOf = ({ branch }: { branch?: string }): string => (branch ? `the branch ${branch}` : "no branch");

/** Records the files as they are, so that nothing an undo removes is lost, and works out what it would change. */
export async function planUndo(log: Store, recorder: Recorder, choose: ChooseTarget): Promise<UndoPlan | Refusal> {
  const early = log.readOnly ? new Refusal("read_only", log.readOnly) : checkUndo(log.state);
  await recorder.settled();
  if (early || log.state.checkpoints.length === 0) return early ?? noCheckpoints(log.state);
  const latest = await recorder.checkpoint();
  if (!latest) return new Refusal("not_recorded", `Nothing was changed. ${log.state.record.missed ?? "Try again."}`);
  const chosen = choose(log.state);
  if (chosen instanceof Refusal) return chosen;
  const { target, later } = chosen;
  const { store } = recorder.scanner;
  const now = repositoryRoot(recorder.root) ? await positionOf(recorder.root) : {};
  // A repository that was made along the way is no switch.
  const elsewhere = [target, ...later].find((one) => (one.head ?? one.branch) && one.branch !== now.branch);
  if (elsewhere) {
    return new Refusal(
      "branch_switched",
      `Nothing was changed. Checkpoint ${elsewhere.number} was taken on ${placeOf(elsewhere)}, and the checkout is on ${placeOf(now)}. An undo does not cross a switch of branch; take what you need from /weft diff.`,
    );
  }
  const gone = await checkKept(store, target, ...later.slice(0, 1));
  if (gone) return gone;
  const { tree: to, conflicts } = await withUsersChanges(store, target.tree, later);
  if (conflicts.length > 0) {
    return new Refusal(
      "conflict",
      `Nothing was changed. Your own edits clash with the undo in: ${nameList(conflicts)}. Choose a later checkpoint, or take what you need from /weft diff.`,
    );
  }
  return { number: target.number, from: latest.tree, to, changes: await store.changes(latest.tree, to) };
}

/** Asks for an undo and waits for its end. */
export async function undoAndWait(log: Store, { number, from, to }: UndoPlan): Promise<UndoEnd | Refusal> {
  const decision = log.dispatch({ type: "startUndo", number, from, to });
  if (decision instanceof Refusal) return decision;
  await until(log, (state) => !isUndoing(state));
  return log.state.record.undo?.end ?? new Refusal("read_only", log.readOnly ?? "The undo was cut short.");
}

/** What the actor of an undo does, and that of a trial. */
export async function applyUndo(
  recorder: Recorder,
  from: string,
  to: string,
  by: Author = "undo",
): Promise<EventBody<UndoEnd, never>> {
  const refused = (cause: string): EventBody<UndoEnd, never> => ({
    type: "checkpoint.undo_refused",
    reason: `Nothing was changed. ${cause}`,
  });
  const { store } = recorder.scanner;
  const lock = checkoutLock(recorder.checkout);
  const holder = lock.tryAcquire("an undo");
  if (holder) return refused(`Another Pi is writing in the checkout: ${holder}.`);
  try {
    const result = await recorder.apply(store, await store.changes(from, to), { by });
    if ("inTheWay" in result)
      return refused(`Files that Weft does not record are in the way: ${nameList(result.inTheWay)}. Move them first.`);
    const files = listed(result.applied.map(({ path }) => path));
    return { type: "checkpoint.undone", files, fileCount: result.applied.length, leftAlone: listed(result.leftAlone) };
  } finally {
    lock.release();
  }
}

const PREVIEWED_FILES = 200;

/** Names every file that the undo would change, since an edit saved during a shell command counts as the goal's. */
export function previewOf({ changes }: UndoPlan): string {
  const verb = ({ before, after }: FileChange): string => (before ? (after ? "change " : "delete ") : "restore");
  const rows = changes
    .slice(0, PREVIEWED_FILES)
    .map((change) => `${verb(change)} ${shownPath(change.path)} ${formatLines(change)}`);
  const more = changes.length > rows.length ? [`and ${changes.length - rows.length} more`] : [];
  return ["Your own edits are kept, and this can itself be undone.", ...rows, ...more].join("\n");
}
