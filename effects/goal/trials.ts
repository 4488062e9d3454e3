import { join } from "node:path";
import { isUsers } from "../../machines/checkpoint/find.ts";
import type { TrialEnd } from "../../machines/goal/decide-trial.ts";
import { baselineOf, beats } from "../../machines/goal/noise.ts";
import { signOf } from "../../machines/goal/trials.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import type { Score } from "../../reducers/goal/score.ts";
import { isChecked } from "../../reducers/goal/score.ts";
import type { Measurement, TrialResult } from "../../reducers/goal/score-schema.ts";
import { nameList } from "../../reducers/text.ts";
import type { Recorder } from "../files/recorder.ts";
import type { FileChange } from "../files/store.ts";
import type { Store } from "../log/store.ts";
import { serial } from "../os/batches.ts";
import { messageOf } from "../os/text.ts";
import type { Uses } from "../session/session.ts";
import { frozenFiles } from "./check-edits.ts";
import type { Failure, Runner } from "./measure.ts";
import { measure, runVerify } from "./measure.ts";
import type { Standing } from "./trial-files.ts";
import { doubt, Problem, TrialFiles } from "./trial-files.ts";

interface Parts {
  session: Uses<"pi" | "ctx" | "settings">;
  store: Store;
  recorder: Recorder;
  /** Returns what takes the output of the next run. */
  follow(): (output: string) => void;
  logFolder: string;
}

/** One start of a trial or a restore, and what has come of it so far. */
interface Job extends Runner {
  options: GoalOptions;
  score: Score;
  end: TrialEnd;
}

/** Judges the goal's trials, one at a time, and takes back those that lose. */
export class Trials {
  readonly #parts: Parts;
  readonly #files: TrialFiles;
  readonly #inTurn = serial();
  readonly #closing = new AbortController();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#files = new TrialFiles(parts.store, parts.recorder, () => parts.session.ctx.cwd);
  }

  /** Resolves when no trial is changing the files. */
  settled(): Promise<unknown> {
    return this.#inTurn(async () => {});
  }

  /** Whether there is work that no checkpoint shows, and that a trial would find. */
  async hasUnrecordedWork(options: GoalOptions): Promise<boolean> {
    return (await this.#files.changedRepositories(options)).length > 0;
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
    const { store, follow, logFolder } = this.#parts;
    return this.#inTurn(async () => {
      const { id, options, score } = store.state.goal ?? {};
      if (!options || !score || signal.aborted) return;
      // One file for all of a goal's trials: the model reads it before the next.
      const job: Job = { options, score, end: {}, signal, follow, log: join(logFolder, `trial-${id}.log`) };
      try {
        await (isRestore ? this.#restore(job) : this.#judge(job));
      } catch (error) {
        job.end.problem = error instanceof Problem ? error.message : `The trial failed: ${messageOf(error)}`;
      }
      if (!signal.aborted || job.end.trial) answer(job.end);
    });
  }

  async #restore(job: Job): Promise<void> {
    const { latest, changes } = await this.#standing(job);
    if (changes.length > 0) await this.#lose(job, { outcome: "unfinished", runs: [], checkpoint: latest.number });
  }

  async #judge(job: Job): Promise<void> {
    const { session, store, recorder } = this.#parts;
    const { options, score, end } = job;
    const first = await this.#standing(job);
    const checkpoint = first.latest.number;
    const frozen = await frozenFiles(session.ctx, recorder, options, first.best);
    const frozenAmong = (changes: readonly FileChange[]): Promise<string[]> =>
      frozen.among(changes.filter(({ path }) => !score.baseline.outputs.includes(path)));

    if (store.state.goal?.isAttributionLost) doubt(await frozenAmong(await this.#files.usersChanges(score)));
    const cause = whyForbidden(await frozenAmong(first.changes), await frozen.hidden());
    if (cause) return this.#lose(job, { outcome: "forbidden", runs: [], checkpoint, cause });
    const isStale = score.isStale || first.best !== store.state.checkpoints[score.best.checkpoint]?.tree;
    if (isStale && first.clashes.length === 0)
      end.best = await this.#files.withoutTrial(first, score.baseline.outputs, () => this.#measureBest(job));
    if (first.changes.length === 0) return;

    const before = await this.#files.checkpoint();
    const { output, log, ...result } = await this.#measureTrial(job, first);
    const { latest } = await this.#standing(job);
    doubt(await frozenAmong(await recorder.scanner.store.changes(before.tree, latest.tree)));
    Object.assign(end, { output, log });
    if (result.outcome !== "kept") return this.#lose(job, { ...result, checkpoint });
    // An edit that the user has made meanwhile is not part of what was measured.
    const wasEdited = store.state.checkpoints.slice(before.number + 1).some(isUsers);
    end.trial = { ...result, checkpoint: (wasEdited ? before : latest).number, settled: latest.number };
  }

  /** The check comes first: a trial that fails it needs no measuring, and it may build what is measured. */
  #measureTrial(job: Job, { changes }: Standing): Promise<Pick<TrialResult, "outcome" | "runs"> & Partial<Failure>> {
    const judge = (runs: readonly number[]): boolean | undefined =>
      beats(runs, job.end.best ?? job.score.best, signOf(job.options));
    // A formatter in the check may write the trial's own files.
    return this.#running(job, changes, async () => {
      const failure = await runVerify(this.#parts.session, job);
      if (failure) return { outcome: "checkFailed", runs: [], ...failure };
      const measured = await measure(this.#parts.session, job, job.score.baseline.unit, judge);
      if ("cause" in measured) return { outcome: "scoreFailed", runs: [], ...measured };
      return { outcome: measured.verdict ? "kept" : "lost", runs: measured.runs };
    });
  }

  /** The files have changed outside a trial, so the best's score is no longer known. */
  async #measureBest(job: Job): Promise<Measurement> {
    const { session } = this.#parts;
    const { options, score } = job;
    const [failure, measured] = await this.#running(
      job,
      [],
      async () =>
        [await runVerify(session, job), await measure(session, job, score.baseline.unit, baselineOf)] as const,
    );
    const edits = "After changes that were no trial, such as your edits,";
    if ("cause" in measured) throw new Problem(`${edits} the best cannot be measured. ${measured.cause}`);
    // Files that never passed may go on failing, as long as they do not raise the bar.
    if (failure && (isChecked(score) || beats(measured.runs, score.best, signOf(options))))
      throw new Problem(`${edits} the best fails its check. ${failure.cause} /weft checkpoints shows them.`);
    return { ...measured.verdict, checkpoint: (await this.#files.checkpoint()).number };
  }

  /** What the commands are known to write is the goal's, and so is `also`. Anything else that changes meanwhile is the user's. */
  async #running<Result>(
    { options, score, signal }: Job,
    also: readonly FileChange[],
    work: () => Promise<Result>,
  ): Promise<Result> {
    const result = await this.#parts.recorder.during(work, [
      ...score.baseline.outputs,
      ...also.map(({ path }) => path),
    ]);
    await this.#files.noteRun(options);
    signal.throwIfAborted();
    return result;
  }

  async #lose(job: Job, trial: Omit<TrialResult, "settled">): Promise<void> {
    const clashes = await this.#files.takeBack(await this.#standing(job));
    const settled = this.#parts.store.state.checkpoints.length - 1;
    job.end.trial = { ...trial, settled, isMixed: clashes.length > 0 || undefined };
    if (clashes.length > 0)
      throw new Problem(
        `Your edits touch the trial's in ${nameList(clashes)}, so it was not taken back there. Make that as you want it.`,
      );
  }

  #standing({ options, score, end }: Job): Promise<Standing> {
    return this.#files.standing(options, end.best ?? score.best);
  }
}

function whyForbidden(changed: readonly string[], hidden: readonly string[]): string | undefined {
  if (changed.length > 0) return `It changed ${nameList(changed)}, which no trial may.`;
  const advice = "Ignored files are not taken back, so delete it, or no trial is measured.";
  return hidden.length > 0 ? `${nameList(hidden)} is new, ignored and configures the check. ${advice}` : undefined;
}
