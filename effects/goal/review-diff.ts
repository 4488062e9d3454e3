import { mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { State } from "../../machines/state.ts";
import type { CheckEdit } from "../../reducers/goal/events.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, formatLines, nameList } from "../../reducers/text.ts";
import { isDependency, isSecret } from "../files/exclusions.ts";
import { git, gitPaths, headOf, untrackedFiles } from "../files/git.ts";
import { goalsChanges } from "../files/history.ts";
import { inTemporaryFolder } from "../files/paths.ts";
import type { Recorder } from "../files/recorder.ts";
import { realPath, repositoryRoot } from "../os/paths.ts";

const MAX_BYTES = 4 * LIMITS.reviewDiffChars;

async function fromRecord({ checkpoints }: State, recorder: Recorder, first: readonly CheckEdit[]): Promise<string> {
  const { store } = recorder.scanner;
  const { from, to } = await goalsChanges(store, checkpoints);
  const changes = await store.changes(from, to);
  const files = changes.map((change) => `${change.path} ${formatLines(change)}`);
  // The edits to the check lead, so that no cut hides them, and are shown from the start, whoever seems to have made them.
  const paths = first.map(({ path }) => path);
  const edits =
    paths.length > 0 ? await store.patch(checkpoints[0]?.tree ?? from, to, { maxBytes: MAX_BYTES, paths }) : "";
  const others = changes.flatMap(({ path, after }) => (paths.includes(path) ? [{ path, entry: after }] : []));
  const patch = `${edits}${await store.patch(await store.withEntries(from, others), to, { maxBytes: MAX_BYTES })}`;
  return patch ? `${nameList(files, files.length, LIMITS.listedFiles)}\n\n${patch}` : "";
}

/** The files against `base`, new ones included. The index and objects that this takes are temporary. */
function fromGit(cwd: string, base: string): Promise<string> {
  return inTemporaryFolder(async (folder) => {
    const [objects] = await gitPaths(cwd, "objects");
    const env = {
      GIT_INDEX_FILE: join(folder, "index"),
      GIT_OBJECT_DIRECTORY: join(folder, "objects"),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: objects,
    };
    const plain = ["-c", "core.splitIndex=false", "-c", "core.quotePath=false", "--literal-pathspecs"];
    const isShown = (path: string): boolean => !path.endsWith("/") && !isSecret(path) && !isDependency(path);
    const added = await git(cwd, [
      "diff",
      "--cached",
      "--relative",
      "--name-only",
      "-z",
      "--no-renames",
      "--diff-filter=A",
      base,
    ]);
    const untracked = cwd === realPath(homedir()) ? [] : (await untrackedFiles(cwd)).filter(isShown);
    const records = [...added.split("\0").filter(Boolean), ...untracked.slice(0, LIMITS.listedFiles)];
    await mkdir(env.GIT_OBJECT_DIRECTORY);
    await git(cwd, [...plain, "read-tree", base], { env });
    const add = [
      "add",
      "--intent-to-add",
      "--force",
      "--ignore-errors",
      "--pathspec-from-file=-",
      "--pathspec-file-nul",
    ];
    if (records.length > 0) await git(cwd, [...plain, ...add], { env, records, accept: [1, 128] });
    const diff = ["diff", "--patch-with-stat", "--no-color", "--no-ext-diff", "--no-textconv", base, "--", "."];
    return git(cwd, [...plain, ...diff], { env, maxBytes: MAX_BYTES });
  });
}

/** What the goal has changed, for its reviewer: from Weft's record if that is whole, and else as far as Git can tell. */
export async function reviewDiff(state: () => State, recorder: Recorder, first: readonly CheckEdit[]): Promise<string> {
  const latest = await recorder.checkpoint();
  const isRecorded =
    latest && (first.length > 0 || (state().checkpoints[0]?.by === "start" && !state().record.hasGaps));
  const base = repositoryRoot(recorder.root) && (state().goal?.options.reviewBase ?? (await headOf(recorder.root)));
  const diff = isRecorded
    ? await fromRecord(state(), recorder, first)
    : base
      ? await fromGit(recorder.root, base)
      : undefined;
  if (diff === undefined) return "No diff is available here. Read the files.";
  const cut = diff.length > LIMITS.reviewDiffChars ? "\n[Cut. Read the files for the rest.]" : "";
  const unrecorded = isRecorded ? await recorder.unrecorded() : [];
  const named = unrecorded.length > 0 ? `, nor to these: ${nameList(unrecorded)}` : "";
  const blind = `This cannot show changes to ignored files or in nested repositories${named}. If the work is there, read the files.`;
  return `${blind}\n\n${clip(diff, LIMITS.reviewDiffChars) + cut || "No other file has changed."}`;
}
