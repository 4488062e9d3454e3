import { type Static, Type } from "typebox";

/** The runs of the score command on the files that are the best from here on. */
export const Measurement = Type.Object({
  runs: Type.Array(Type.Number()),
  /** It gives the same number every time. */
  isExact: Type.Boolean(),
  checkpoint: Type.Number(),
});
export type Measurement = Static<typeof Measurement>;

/** What is found out before a goal with a score begins. */
export const Baseline = Type.Object({
  runs: Type.Array(Type.Number()),
  isExact: Type.Boolean(),
  unit: Type.String(),
  /** The files that were measured. */
  tree: Type.Optional(Type.String()),
  failsCheck: Type.Optional(Type.Boolean()),
  /** The files that trials may not change, as far as they fit. */
  frozen: Type.Array(Type.String()),
  frozenCount: Type.Number(),
  /** The files that the command and the check write on every run. */
  outputs: Type.Array(Type.String()),
});
export type Baseline = Static<typeof Baseline>;

export const TrialResult = Type.Object({
  /** A `forbidden` trial has changed the score's or the check's files. An `unfinished` one was cut short by the goal's end. */
  outcome: Type.Enum(["kept", "lost", "checkFailed", "scoreFailed", "forbidden", "unfinished"]),
  runs: Type.Array(Type.Number()),
  /** Holds the trial's files. */
  checkpoint: Type.Number(),
  /** The latest checkpoint, once the trial is kept or taken back. */
  settled: Type.Number(),
  /** It stays in the files where the user's edits touch it. */
  isMixed: Type.Optional(Type.Boolean()),
  /** Why it has no score. */
  cause: Type.Optional(Type.String()),
});
export type TrialResult = Static<typeof TrialResult>;
