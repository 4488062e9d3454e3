import { isUsers } from "../../machines/checkpoint/find.ts";
import type { Checkpoint } from "../../reducers/checkpoint/reduce.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import type { Score } from "../../reducers/goal/score.ts";
import type { Measurement } from "../../reducers/goal/score-schema.ts";
import { nameList } from "../../reducers/text.ts";
import { changesBy, checkKept, withUsersChanges } from "../files/history.ts";
import type { Recorder } from "../files/recorder.ts";
import type { FileChange, FileStore } from "../files/store.ts";
import { mergeTrees } from "../files/three-way.ts";
import { applyUndo } from "../files/undo.ts";
import type { Store } from "../log/store.ts";
import { changedScripts, headIn, repositoryPins } from "./pins.ts";
/** Only the user can mend it. */
export class Problem extends Error {}

/** How the files stand at one moment. */
export interface Standing {
  latest: Checkpoint;
  /** The best's files, with the user's edits since, but for the files in which those clash with the trial's. */
  best: string;
  clashes: string[];
  /** What the trial has changed. */
  changes: FileChange[];
}

/** A change to the score's own files that cannot be put down to anybody is neither trusted nor taken back. */
export function doubt(files: readonly string[]): void {
  if (files.length === 0) return;
  throw new Problem(
    `${nameList(files)} changed, which the score or the check consists of. If that was not you, put it back.`,
  );
}

/** Tells a trial's changes from the best's files and the user's edits, and takes them out of the checkout. */
export class TrialFiles {
  readonly #log: Store;
  readonly #recorder: Recorder;
  readonly #cwd: () => string;
  /** The nested repositories as the check and the score have left them, and the pins that held then. */
  #afterRun: { pinned: string; now: Record<string, string> } | undefined;

  constructor(log: Store, recorder: Recorder, cwd: () => string) {
    this.#cwd = cwd;
    this.#log = log;
    this.#recorder = recorder;
  }

  get #store(): FileStore {
    return this.#recorder.scanner.store;
  }

  async checkpoint(): Promise<Checkpoint> {
    const latest = await this.#recorder.checkpoint();
    if (latest) return latest;
    throw new Problem(
      `Trials cannot be judged without a record of the files. ${this.#log.state.record.missed ?? ""}`.trim(),
    );
  }

  /** What the commands have just written in nested repositories is no trial's change. */
  async noteRun(options: GoalOptions): Promise<void> {
    this.#afterRun = { pinned: JSON.stringify(options.pins), now: await this.#repositories(options) };
  }

  /** The nested repositories that are not as they were when the best was measured. */
  async changedRepositories(options: GoalOptions): Promise<string[]> {
    const { pins } = options;
    const ran = this.#afterRun?.pinned === JSON.stringify(pins) ? this.#afterRun?.now : undefined;
    const now = Object.entries(await this.#repositories(options));
    const changed = now.filter(([path, content]) => content !== pins?.scripts[path] && content !== ran?.[path]);
    const present = await this.#recorder.unrecorded();
    const gone = Object.keys(pins?.scripts ?? {}).filter((path) => path.endsWith("/") && !present.includes(path));
    return [...changed.map(([path]) => path), ...gone];
  }

  async #repositories(options: GoalOptions): Promise<Record<string, string>> {
    return repositoryPins(this.#cwd(), this.#recorder, options, await this.#recorder.unrecorded());
  }

  async standing(options: GoalOptions, { checkpoint }: Measurement): Promise<Standing> {
    const { pins } = options;
    const latest = await this.checkpoint();
    if ((await headIn(this.#recorder.root)) !== pins?.head)
      throw new Problem("Git's HEAD has moved, so no trial was judged or taken back.");
    doubt(await changedScripts(pins));
    const nested = await this.changedRepositories(options);
    if (nested.length > 0)
      throw new Problem(
        `Files have changed in ${nameList(nested)}. Weft cannot take a trial back in a nested repository, so the best's score may not hold. Put them back, or resume to keep them. To run trials there, start Pi there.`,
      );
    const since = this.#log.state.checkpoints.slice(checkpoint);
    const gone = await checkKept(this.#store, ...since.slice(0, 1));
    if (gone) throw new Problem(`${gone.message} Start the goal anew.`);
    const { tree: best, conflicts: clashes } = await withUsersChanges(
      this.#store,
      since[0]?.tree ?? latest.tree,
      since,
    );
    return { latest, best, clashes, changes: await this.#store.changes(best, latest.tree) };
  }

  /** What has been put down to the user since the last trial, while the goal was at work. */
  async usersChanges({ settled, resumedAt }: Score): Promise<FileChange[]> {
    const fits = (one: Checkpoint): boolean => isUsers(one) && one.at > resumedAt;
    const range = await changesBy(this.#store, this.#log.state.checkpoints.slice(settled), fits);
    return range ? this.#store.changes(range.from, range.to) : [];
  }

  /** Leaves alone the files in which the user's edits clash, and returns those. */
  async takeBack({ latest, best, clashes, changes }: Standing): Promise<string[]> {
    const staying = changes.flatMap(({ path, after }) => (clashes.includes(path) ? [{ path, entry: after }] : []));
    await this.#change(latest.tree, await this.#store.withEntries(best, staying), "undo");
    return clashes;
  }

  /** Runs `work` on the best's files, and then brings the trial back. `outputs` are left as `work` has written them. */
  async withoutTrial<Result>(
    standing: Standing,
    outputs: readonly string[],
    work: () => Promise<Result>,
  ): Promise<Result> {
    const own = standing.changes.flatMap(({ path, after }) => (outputs.includes(path) ? [] : [{ path, entry: after }]));
    const trial = await this.#store.withEntries(standing.best, own);
    await this.takeBack(standing);
    try {
      return await work();
    } finally {
      await this.#bringBack(standing, trial);
    }
  }

  async #bringBack({ best: base, latest }: Standing, work: string): Promise<void> {
    const { tree: checkout } = await this.checkpoint();
    const { tree, conflicts } = await mergeTrees(this.#store, { base, work, checkout }, false);
    if (conflicts.length > 0)
      throw new Problem(
        `${nameList(conflicts)} changed while a trial was set aside. It is in checkpoint ${latest.number}.`,
      );
    await this.#change(checkout, tree, "goal");
  }

  async #change(from: string, to: string, by: "undo" | "goal"): Promise<void> {
    const end = from === to ? undefined : await applyUndo(this.#recorder, from, to, by);
    if (end?.type === "checkpoint.undo_refused") throw new Problem(`The trial could not be taken back. ${end.reason}`);
  }
}
