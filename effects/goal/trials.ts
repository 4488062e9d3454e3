import { isUsers } from "../../machines/checkpoint/find.ts";
import type { TrialEnd } from "../../machines/goal/decide-trial.ts";
import { baselineOf, beats } from "../../machines/goal/noise.ts";
import { scoreCommandOf, signOf } from "../../machines/goal/trials.ts";
import type { Goal } from "../../machines/state.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import type { Score } from "../../reducers/goal/score.ts";
import type { Measurement, TrialResult } from "../../reducers/goal/score-schema.ts";
import { nameList } from "../../reducers/text.ts";
import { changesBy, checkKept, withUsersChanges } from "../files/history.ts";
import type { Recorder } from "../files/recorder.ts";
import type { FileChange, Placed } from "../files/store.ts";
import { mergeTrees } from "../files/three-way.ts";
import { applyUndo } from "../files/undo.ts";
import type { Store } from "../log/store.ts";
import { serial } from "../os/batches.ts";
import { messageOf } from "../os/text.ts";
import type { Uses } from "../session/session.ts";
import { frozenFiles } from "./check-edits.ts";
import type { Failure, Runner } from "./measure.ts";
import { measure, runForGoal } from "./measure.ts";
import { changedScripts, headIn } from "./pins.ts";

type Session = Uses<"pi" | "ctx" | "settings">;

/** How the files stand at one moment. */
interface Standing {
  latest: Checkpoint;
  /** The best's files, with the user's edits since, but for the files in which those clash with the trial's. */
  best: string;
  clashes: string[];
  /** What the trial has changed. */
  changes: FileChange[];
}

/** Only the user can mend it. */
class Problem extends Error {}

/** Judges the goal's trials, one at a time, and takes back those that lose. */
export class Trials {
  readonly #session: Session;
  readonly #store: Store;
  readonly #recorder: Recorder;
  readonly #follow: Runner["follow"];
  readonly #inTurn = serial();
  readonly #closing = new AbortController();

  constructor(session: Session, store: Store, recorder: Recorder, follow: Runner["follow"]) {
    this.#session = session;
    this.#store = store;
    this.#recorder = recorder;
    this.#follow = follow;
  }

  /** Resolves when no trial is changing the files. */
  settled(): Promise<unknown> {
    return this.#inTurn(async () => {});
  }

  /** Cuts the running trial short, and leaves its files in place for the next instance. */
  close(): Promise<unknown> {
    this.#closing.abort();
    return this.settled();
  }

  /**
   * A trial is taken back before its result is logged. So a crash may cost a losing trial its row,
   * but never leaves it in place as judged. `answer` is called even after an abort, if the files were changed.
   */
  run(isRestore: boolean, stopped: AbortSignal, answer: (end: TrialEnd) => void): Promise<void> {
    const signal = AbortSignal.any([stopped, this.#closing.signal]);
    return this.#inTurn(async () => {
      const { goal } = this.#store.state;
      if (!goal?.score || signal.aborted) return;
      const end: TrialEnd = {};
      try {
        await (isRestore
          ? this.#restore(goal, goal.score, end)
          : this.#judge(goal, goal.score, end, { signal, follow: this.#follow }));
      } catch (error) {
        if (!signal.aborted)
          end.problem = error instanceof Problem ? error.message : `The trial failed: ${messageOf(error)}`;
      }
      if (!signal.aborted || end.trial) answer(end);
    });
  }

  async #restore(goal: Goal, score: Score, end: TrialEnd): Promise<void> {
    const { latest, changes } = await this.#standing(goal, score.best);
    if (withoutOutputs(score, changes).length > 0)
      await this.#takeBack(goal, score.best, { outcome: "unfinished", runs: [], checkpoint: latest.number }, end);
  }

  async #judge(goal: Goal, score: Score, end: TrialEnd, runner: Runner): Promise<void> {
    const { options } = goal;
    const { store } = this.#recorder.scanner;
    const first = await this.#standing(goal, score.best);
    const frozen = await frozenFiles(this.#session.ctx, this.#recorder, options, first.best);
    const frozenAmong = (changes: readonly FileChange[]): Promise<string[]> =>
      frozen.among(withoutOutputs(score, changes));
    const lose = (result: Pick<TrialResult, "outcome" | "runs" | "cause">): Promise<void> =>
      this.#takeBack(goal, end.best ?? score.best, { ...result, checkpoint: first.latest.number }, end);

    if (goal.isAttributionLost) this.#doubt(await frozenAmong(await this.#usersChanges(score)));
    const forbidden = [...(await frozenAmong(first.changes)), ...(await frozen.hidden())];
    if (forbidden.length > 0)
      return lose({ outcome: "forbidden", runs: [], cause: `It changed ${nameList(forbidden)}, which no trial may.` });
    const isStale = score.isStale || first.best !== this.#store.state.checkpoints[score.best.checkpoint]?.tree;
    if (isStale && first.clashes.length === 0) end.best = await this.#measureBest(goal, score, first, runner);
    if (withoutOutputs(score, first.changes).length === 0) return;

    const best = end.best ?? score.best;
    const { number, tree } = await this.#checkpoint();
    const result = await this.#running(score, () => this.#run(goal, score, best, runner));
    runner.signal.throwIfAborted();
    const { latest } = await this.#standing(goal, best);
    this.#doubt(await frozenAmong(await store.changes(tree, latest.tree)));
    end.output = result.output;
    if (result.outcome !== "kept") return lose({ outcome: result.outcome, runs: result.runs, cause: result.cause });
    // An edit that the user has made meanwhile is not part of what was measured.
    const edit = this.#store.state.checkpoints.slice(number + 1).find(isUsers);
    end.trial = {
      outcome: "kept",
      runs: result.runs,
      checkpoint: edit ? number : latest.number,
      settled: latest.number,
    };
  }

  /** The check comes first, since a trial that fails it needs no measuring. */
  async #run(
    goal: Goal,
    score: Score,
    best: Measurement,
    runner: Runner,
  ): Promise<Pick<TrialResult, "outcome" | "runs"> & Partial<Failure>> {
    const { options } = goal;
    const check = options.verify === undefined ? undefined : await runForGoal(this.#session, options.verify, runner);
    if (check?.cause) return { outcome: "checkFailed", runs: [], ...check };
    const measured = await measure(this.#session, commandOf(goal, score), runner, (runs) =>
      beats(runs, best, signOf(options)),
    );
    if ("cause" in measured) return { outcome: "scoreFailed", runs: [], ...measured };
    return { outcome: measured.verdict ? "kept" : "lost", runs: measured.runs };
  }

  /** A change to the score's own files that cannot be put down to anybody is neither trusted nor taken back. */
  #doubt(files: readonly string[]): void {
    if (files.length === 0) return;
    throw new Problem(
      `${nameList(files)} changed, which the score or the check consists of. If that was not you, put it back.`,
    );
  }

  async #usersChanges({ settled, resumedAt }: Score): Promise<FileChange[]> {
    const { store } = this.#recorder.scanner;
    const fits = (one: Checkpoint): boolean => isUsers(one) && one.at > resumedAt;
    const range = await changesBy(store, this.#store.state.checkpoints.slice(settled), fits);
    return range ? store.changes(range.from, range.to) : [];
  }

  /** The user has changed the files, so the trial is set aside while the best is measured with those changes. */
  async #measureBest(
    goal: Goal,
    score: Score,
    { latest, best, changes }: Standing,
    runner: Runner,
  ): Promise<Measurement> {
    const { store } = this.#recorder.scanner;
    const work = await store.withEntries(best, entriesAfter(withoutOutputs(score, changes)));
    await this.#change(latest.tree, best, "undo");
    try {
      const measured = await this.#running(score, () =>
        measure(this.#session, commandOf(goal, score), runner, baselineOf),
      );
      runner.signal.throwIfAborted();
      if ("cause" in measured) throw new Problem(`After your edits the best cannot be measured. ${measured.cause}`);
      return { ...measured.verdict, checkpoint: (await this.#checkpoint()).number };
    } finally {
      await this.#bringBack({ base: best, work }, latest);
    }
  }

  async #bringBack(trees: { base: string; work: string }, trial: Checkpoint): Promise<void> {
    const { tree: checkout } = await this.#checkpoint();
    const { tree, conflicts } = await mergeTrees(this.#recorder.scanner.store, { ...trees, checkout }, false);
    if (conflicts.length > 0)
      throw new Problem(
        `You have edited ${nameList(conflicts)} while a trial was set aside. It is in checkpoint ${trial.number}.`,
      );
    await this.#change(checkout, tree, "goal");
  }

  /** What the commands are known to write is the goal's. Anything else that changes meanwhile is the user's. */
  #running<Result>({ baseline: { outputs } }: Score, work: () => Promise<Result>): Promise<Result> {
    return this.#recorder.during(work, outputs);
  }

  async #takeBack(goal: Goal, best: Measurement, trial: Omit<TrialResult, "settled">, end: TrialEnd): Promise<void> {
    const { latest, best: tree, clashes, changes } = await this.#standing(goal, best);
    const staying = entriesAfter(changes.filter(({ path }) => clashes.includes(path)));
    await this.#change(latest.tree, await this.#recorder.scanner.store.withEntries(tree, staying), "undo");
    end.trial = {
      ...trial,
      settled: this.#store.state.checkpoints.at(-1)?.number ?? latest.number,
      isMixed: clashes.length > 0 || undefined,
    };
    if (clashes.length > 0)
      throw new Problem(
        `Your edits touch the trial's in ${nameList(clashes)}, so it was not taken back there. Make that as you want it.`,
      );
  }

  async #change(from: string, to: string, by: "undo" | "goal"): Promise<void> {
    if (from === to) return;
    const end = await applyUndo(this.#recorder, from, to, by);
    if (end.type === "checkpoint.undo_refused") throw new Problem(`The trial could not be taken back. ${end.reason}`);
  }

  async #checkpoint(): Promise<Checkpoint> {
    const latest = await this.#recorder.checkpoint();
    if (!latest)
      throw new Problem(
        `Trials cannot be judged without a record of the files. ${this.#store.state.record.missed ?? ""}`.trim(),
      );
    return latest;
  }

  async #standing({ options }: Goal, { checkpoint }: Measurement): Promise<Standing> {
    const latest = await this.#checkpoint();
    const {
      root,
      scanner: { store },
    } = this.#recorder;
    if ((await headIn(root)) !== options.pins?.head)
      throw new Problem("Git's HEAD has moved, so no trial was judged or taken back.");
    this.#doubt(await changedScripts(options.pins));
    const since = this.#store.state.checkpoints.slice(checkpoint);
    const gone = await checkKept(store, ...since.slice(0, 1));
    if (gone) throw new Problem(`${gone.message} Start the goal anew.`);
    const { tree: best, conflicts: clashes } = await withUsersChanges(store, since[0]?.tree ?? latest.tree, since);
    return { latest, best, clashes, changes: await store.changes(best, latest.tree) };
  }
}

const withoutOutputs = ({ baseline: { outputs } }: Score, changes: readonly FileChange[]): FileChange[] =>
  changes.filter(({ path }) => !outputs.includes(path));

const entriesAfter = (changes: readonly FileChange[]): Placed[] =>
  changes.map(({ path, after }) => ({ path, entry: after }));

const commandOf = ({ options }: Goal, { baseline: { unit } }: Score): { command: string; unit: string } => ({
  command: scoreCommandOf(options) ?? "",
  unit,
});
