import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import { clip } from "../../reducers/text.ts";
import { Refusal } from "../decision.ts";
import type { State } from "../state.ts";

/** Why there is nothing to show or undo. */
export const noCheckpoints = ({ record }: State): Refusal =>
  new Refusal(
    "no_checkpoints",
    record.missed
      ? `There are no checkpoints. ${record.missed}`
      : "There are no checkpoints on this branch. They are taken during a goal, and around writers and merges.",
  );

/** Finds a checkpoint by its number, or as `start` or `passing`. */
export function findCheckpoint(state: State, reference: string): Checkpoint | Refusal {
  const { checkpoints } = state;
  const word = reference.toLowerCase().replace(/^#/, "");
  if (checkpoints.length === 0) return noCheckpoints(state);
  if (word === "passing")
    return (
      checkpoints.findLast(({ passed }) => passed) ?? new Refusal("unknown_checkpoint", "No check has passed yet.")
    );
  const found = word === "start" ? checkpoints[0] : checkpoints.find(({ number }) => String(number) === word);
  const choices = `Give a number from 0 to ${checkpoints.at(-1)?.number}, start or passing; /weft checkpoints lists them.`;
  return found ?? new Refusal("unknown_checkpoint", `There is no checkpoint "${clip(reference, 40)}". ${choices}`);
}

/** What differs at the start of a later goal is the user's too. */
export const isUsers = ({ by }: Checkpoint): boolean => by === "user" || by === "start";

/** The checkpoint before the latest change that is not the user's. */
export function beforeLatestChange(state: State): Checkpoint | Refusal {
  const { checkpoints } = state;
  if (checkpoints.length === 0) return noCheckpoints(state);
  const latest = checkpoints.findLastIndex((checkpoint) => !isUsers(checkpoint));
  return checkpoints[latest - 1] ?? new Refusal("nothing_to_undo", "The goal has changed no file.");
}

/** The last of `checkpoints` that another branch has too. Its number may differ there. */
export function lastShared(checkpoints: readonly Checkpoint[], others: readonly Checkpoint[]): Checkpoint | undefined {
  const identity = ({ at, tree }: Checkpoint): string => `${at} ${tree}`;
  const known = new Set(others.map(identity));
  return checkpoints.findLast((checkpoint) => known.has(identity(checkpoint)));
}

/** The tree of the files as they are, if the record is up to date. */
export const recordedFiles = ({ checkpoints, record }: State): string | undefined =>
  record.missed ? undefined : checkpoints.at(-1)?.tree;
