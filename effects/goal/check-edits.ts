import { posix } from "node:path";
import type { CheckResult } from "../../machines/goal/decide-verification.ts";
import { scoreCommandOf } from "../../machines/goal/trials.ts";
import type { State } from "../../machines/state.ts";
import type { CheckEdit } from "../../reducers/goal/events.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { listed } from "../../reducers/text.ts";
import { nulSeparated } from "../files/git.ts";
import { goalsChanges } from "../files/history.ts";
import { gitPath } from "../files/paths.ts";
import type { Recorder } from "../files/recorder.ts";
import type { Entry, FileChange } from "../files/store.ts";
import { realPath } from "../os/paths.ts";
import { configuresRunner, displacesRunner, isBenchmark, isTestFile, partComparer, steersRun } from "./check-files.ts";
import { scriptsRunBy } from "./check-scripts.ts";
import { protectedBy } from "./protect.ts";
import { unwatchedWork } from "./unwatched.ts";

/** More than any script or configuration has. */
const READ_BYTES = 1024 ** 2;

const editOf = ({ path, before, after }: FileChange): CheckEdit => ({
  path,
  change: before ? (after ? "changed" : "deleted") : "added",
});

interface CheckFiles {
  isConfig(path: string): boolean;
  /** Whether all of an existing file is the check's. */
  isWhole(path: string): boolean;
  isEdit(change: FileChange): Promise<boolean>;
}

/** Tells the changes to a check's files from the others. `tree` has the files that it consisted of. */
async function checkFilesTest(recorder: Recorder, tree: string, typed: string, folder: string): Promise<CheckFiles> {
  const { store } = recorder.scanner;
  const command = typed.replaceAll(`${recorder.root}/`, `${posix.relative(`/${folder}`, "/") || "."}/`);
  const show = async (object: string): Promise<string | undefined> => {
    const { status, output } = await store.run(["cat-file", "blob", object], { accept: [128], maxBytes: READ_BYTES });
    return status === 128 ? undefined : output.toString();
  };
  const read = (path: string): Promise<string | undefined> => show(`${tree}:${path}`);
  const paths = nulSeparated(await store.git(["ls-tree", "-r", "-z", "--name-only", tree]));
  const { files, programs, targets } = await scriptsRunBy(command, folder, { paths, read });
  const textOf = async (entry: Entry | undefined): Promise<string> => (entry && (await show(entry.oid))) ?? "";
  const isConfig = (path: string): boolean => configuresRunner(path, programs);
  return {
    isConfig,
    isWhole: (path) => files.has(path) || isConfig(path) || isTestFile(path),
    async isEdit({ path, before, after }: FileChange): Promise<boolean> {
      if (files.has(path) || isConfig(path) || (before ? isTestFile(path) : displacesRunner(path) || targets.has(path)))
        return true;
      if (isTestFile(path)) return steersRun(path)?.test(await textOf(after)) ?? false;
      return partComparer(path)?.(await textOf(before), await textOf(after)) ?? false;
    },
  };
}

async function editsIn(
  ctx: { cwd: string },
  state: State,
  recorder: Recorder,
  { verify, protect }: GoalOptions,
): Promise<Pick<CheckResult, "edits" | "protectedFiles" | "unwatched">> {
  const { checkpoints, goal } = state;
  const { store } = recorder.scanner;
  const folder = gitPath(recorder.root, realPath(ctx.cwd));
  const { from, to } = await goalsChanges(store, checkpoints);
  const own = await store.changes(from, to);
  const start = checkpoints[0]?.tree ?? from;
  const isOwn = new Set(own.map(({ path }) => path));
  const doubtful = goal?.isAttributionLost
    ? (await store.changes(start, to)).filter(({ path }) => !isOwn.has(path))
    : [];
  const isProtected = protectedBy(protect ?? [], folder);
  const check = verify === undefined ? undefined : await checkFilesTest(recorder, from, verify, folder);
  const edits: CheckEdit[] = [];
  for (const change of [...own, ...doubtful])
    if ((!isOwn.has(change.path) && isProtected(change.path)) || (await check?.isEdit(change)))
      edits.push({ ...editOf(change), ...(!isOwn.has(change.path) && { unsure: true }) });
  // A runner finds its configuration whether or not Git ignores it.
  const hidden = check ? (await recorder.newlyIgnored()).filter(check.isConfig) : [];
  return {
    edits: [...edits, ...hidden.map((path) => ({ path, change: "added" as const }))],
    protectedFiles: listed([...isOwn].filter(isProtected)),
    unwatched: await unwatchedWork(ctx.cwd, state, recorder),
  };
}

/** The goal's changes to its check and to protected files, up to the latest checkpoint. */
export async function findEdits(
  ctx: { cwd: string },
  state: State,
  recorder: Recorder,
): Promise<Pick<CheckResult, "edits" | "protectedFiles" | "unwatched" | "isRecordLost">> {
  if (!state.goal || state.checkpoints.length === 0) return {};
  const lost = { isRecordLost: true };
  return state.record.missed ? lost : editsIn(ctx, state, recorder, state.goal.options).catch(() => lost);
}

/** The files that a trial may not change: those of the score's command and of the check, as they are in `tree`, and protected ones. */
export async function frozenFiles(
  ctx: { cwd: string },
  recorder: Recorder,
  options: GoalOptions,
  tree: string,
): Promise<{
  isNamed(path: string): boolean;
  among(changes: readonly FileChange[]): Promise<string[]>;
  hidden(): Promise<string[]>;
}> {
  const folder = gitPath(recorder.root, realPath(ctx.cwd));
  const commands = [scoreCommandOf(options), options.verify].filter(Boolean).join("\n");
  const files = await checkFilesTest(recorder, tree, commands, folder);
  const isAllowed = protectedBy(options.allow ?? [], folder);
  const isProtected = protectedBy(options.protect ?? [], folder);
  return {
    isNamed: (path) => isProtected(path) || (!isAllowed(path) && (files.isWhole(path) || isBenchmark(path))),
    async among(changes) {
      const found: string[] = [];
      for (const change of changes) {
        const { path, before } = change;
        if (isProtected(path) || (!isAllowed(path) && ((before && isBenchmark(path)) || (await files.isEdit(change)))))
          found.push(path);
      }
      return found;
    },
    hidden: async () => (await recorder.newlyIgnored()).filter((path) => files.isConfig(path) && !isAllowed(path)),
  };
}
