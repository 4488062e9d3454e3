import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Worktree } from "../../machines/state.ts";
import type { WorktreeChange } from "../../machines/worktree/decide.ts";
import { listed, nameList } from "../../reducers/text.ts";
import type { Applied } from "../files/apply.ts";
import { git, gitPaths, nulSeparated, runGit } from "../files/git.ts";
import { inTemporaryFolder, isListed } from "../files/paths.ts";
import type { Scan } from "../files/scanner.ts";
import type { FileChange, FileStore } from "../files/store.ts";
import { MARKER, mergeTrees } from "../files/three-way.ts";
import type { Reading, Work } from "./work.ts";

export const refusal = (code: string, cause: string): WorktreeChange => ({
  type: "worktree.merge_refused",
  code,
  reason: `Nothing was changed. ${cause}`,
});

/** The conflicts that were handed to the child and are still open. One without markers is open until its file changes. */
async function unresolved(store: FileStore, { marked, markedIn }: Worktree, head: string): Promise<string[]> {
  if (marked.length === 0) return [];
  const found = await store.git(["grep", "-l", "-z", "-E", MARKER, head, "--", ...marked], { accept: [1] });
  const withMarkers = nulSeparated(found).map((name) => name.slice(head.length + 1));
  const changed = markedIn && (await store.has(markedIn)) ? await store.changes(markedIn, head) : undefined;
  return marked.filter((path) => withMarkers.includes(path) || changed?.every((change) => change.path !== path));
}

export interface Merging {
  store: FileStore;
  worktree: Worktree;
  work: Work & Partial<Reading>;
  threadName: string;
  /** The checkout as it is now, and the way to change it. */
  checkout: Scan;
  apply(changes: readonly FileChange[]): Promise<Applied>;
}

/** Applies the work to the checkout: all of it or nothing. */
export async function mergeIntoFiles({
  store,
  worktree,
  work,
  threadName,
  checkout,
  apply,
}: Merging): Promise<WorktreeChange> {
  if (work.diverged) {
    const place = work.branch ? `the branch ${work.branch}` : "a commit";
    return refusal(
      "left_base",
      `${threadName} ended on ${place} that does not descend from the commit it began on, so its files would replace yours. Merge it with a branch name, which makes a new branch, or resume it to move its work back.`,
    );
  }
  const open = await unresolved(store, worktree, work.head);
  if (open.length > 0)
    return refusal(
      "conflict",
      `Conflicts or their markers remain in: ${nameList(open)}. Resume ${threadName} to resolve them.`,
    );
  const { tree, conflicts } = await mergeTrees(store, { base: work.base, work: work.head, checkout: checkout.tree });
  const changes = conflicts.length > 0 ? [] : await store.changes(checkout.tree, tree);
  const repositories = new Set(checkout.repositories);
  const nested = [
    ...(work.nested ?? []),
    ...changes.flatMap(({ path }) => (isListed(repositories, path) ? [path] : [])),
  ];
  if (nested.length > 0) {
    return refusal(
      "nested_repository",
      `A merge cannot carry work inside a submodule or nested repository: ${nameList(nested)} in ${worktree.path}. Move that work over by hand, or have ${threadName} undo it or remove the nested .git.`,
    );
  }
  if (conflicts.length > 0) return { type: "worktree.conflicted", files: listed(conflicts) };
  const result = await apply(changes);
  if ("inTheWay" in result)
    return refusal(
      "conflict",
      `The merge would overwrite ignored files: ${nameList(result.inTheWay)}. Move them away first.`,
    );
  const { applied, leftAlone } = result;
  return {
    type: "worktree.merged",
    base: work.head,
    files: listed(applied.map(({ path }) => path)),
    fileCount: applied.length,
    added: applied.reduce((sum, { added }) => sum + added, 0),
    removed: applied.reduce((sum, { removed }) => sum + removed, 0),
    leftAlone: listed(leftAlone),
    leftOut: listed([...(work.leftOut ?? []), ...(work.links ?? [])]),
  };
}

/** The worktree's HEAD, with one more commit for those of `paths` that the child has left uncommitted. */
function commitRest(path: string, paths: readonly string[], message: string): Promise<string> {
  return inTemporaryFolder(async (folder) => {
    const run = async (args: string[], records?: readonly string[]): Promise<string> =>
      (
        await git(path, ["-c", "core.sparseCheckout=false", ...args], {
          env: { GIT_INDEX_FILE: join(folder, "index") },
          records,
        })
      ).trim();
    await run(["read-tree", "HEAD"]);
    await run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], paths);
    const [tree, committed] = [await run(["write-tree"]), await run(["rev-parse", "HEAD^{tree}"])];
    if (tree === committed) return run(["rev-parse", "HEAD"]);
    const hasIdentity = (await runGit(path, ["var", "GIT_COMMITTER_IDENT"], { accept: [128] })).status === 0;
    const identity = hasIdentity ? [] : ["-c", "user.name=Weft", "-c", "user.email=weft@localhost"];
    return run([...identity, "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, tree]);
  });
}

/** Refuses a name that cannot be a new branch of the checkout's. */
export async function checkBranchName(checkout: string, branch: string): Promise<WorktreeChange | undefined> {
  const succeeds = async (...args: string[]): Promise<boolean> =>
    (await runGit(checkout, args, { accept: [1] })).status === 0;
  if (/^(-|HEAD$|@$)/.test(branch) || !(await succeeds("check-ref-format", `refs/heads/${branch}`)))
    return refusal("bad_branch", `"${branch}" is not a name that Git allows for a branch. Choose another.`);
  if (await succeeds("show-ref", "--verify", "--quiet", `refs/heads/${branch}`))
    return refusal("branch_exists", `The branch ${branch} exists, and a merge never moves one. Choose a new name.`);
  return undefined;
}

/** Gives the work in the folder `path` to the checkout as a new branch. `paths` are the files that the child changed. */
export async function mergeAsBranch(
  checkout: string,
  path: string,
  { branch, paths, message }: { branch: string; paths: readonly string[]; message: string },
): Promise<WorktreeChange> {
  const commit = await commitRest(path, paths, message);
  const quiet = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];
  await git(path, ["update-ref", "refs/weft/branch", commit]);
  await git(checkout, ["-c", "protocol.file.allow=always", "fetch", ...quiet, path, "refs/weft/branch"]);
  const largeFiles = join(path, ".git", "lfs", "objects");
  const [config = ""] = await gitPaths(checkout, "config");
  if (existsSync(largeFiles))
    await cp(largeFiles, join(dirname(config), "lfs", "objects"), { recursive: true, force: false });
  // The empty old value makes Git refuse if the branch has come to exist meanwhile.
  await git(checkout, ["update-ref", "-m", "Weft: merge as a branch", `refs/heads/${branch}`, commit, ""]);
  return { type: "worktree.branched", branch, commit };
}
