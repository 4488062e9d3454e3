// A thread's work as a new branch in the user's repository.
import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { WorktreeChange } from "../../machines/worktree/decide.ts";
import { listed } from "../../reducers/text.ts";
import { type GitOptions, git, gitPaths, runGit } from "../files/git.ts";
import { inTemporaryFolder } from "../files/paths.ts";
import type { FileStore } from "../files/store.ts";
import { mergeTrees } from "../files/three-way.ts";
import { refusal } from "./merge.ts";
import { withCommitted } from "./work.ts";

export interface Branching {
  checkout: string;
  /** The worktree's folder, and the files in it that held uncommitted changes of the user's. */
  path: string;
  uncommitted: readonly string[];
  store: FileStore;
  base: string;
  head: string;
  branch: string;
  message: string;
}

/** Refuses a name that cannot be a new branch of the checkout's. */
export async function checkBranchName(checkout: string, branch: string): Promise<WorktreeChange | undefined> {
  const succeeds = async (...args: string[]): Promise<boolean> =>
    (await runGit(checkout, args, { accept: [1] })).status === 0;
  if (/^(-|HEAD$|@$)/.test(branch) || !(await succeeds("check-ref-format", `refs/heads/${branch}`)))
    return refusal("bad_branch", `"${branch}" is not a name that Git allows for a branch. Choose another.`);
  if (await succeeds("show-ref", "--verify", "--quiet", `refs/heads/${branch}`))
    return refusal("branch_exists", `The branch ${branch} exists, and a merge never moves one. Choose a new name.`);
  const related = await git(checkout, [
    "for-each-ref",
    "--format=%(refname:lstrip=2)",
    `refs/heads/${branch.split("/")[0]}`,
  ]);
  const clash = related.split("\n").find((name) => name.startsWith(`${branch}/`) || branch.startsWith(`${name}/`));
  return clash === undefined
    ? undefined
    : refusal("bad_branch", `Git allows no branch ${branch} beside the branch ${clash}. Choose another name.`);
}

/** The worktree's HEAD, with one more commit for what the child has left uncommitted. */
async function commitRest(branching: Branching): Promise<{ commit: string; mixed: string[] }> {
  const { path, store, base, head, message } = branching;
  const paths = (await store.changes(base, head)).map((change) => change.path);
  const uncommitted = new Set(branching.uncommitted);
  const shared = paths.filter((file) => uncommitted.has(file));
  // The user's own uncommitted lines are taken out again, where they can be told from the child's.
  const committed = shared.length > 0 ? await withCommitted(store, base, path, "HEAD", shared) : base;
  const { tree, conflicts: mixed } = await mergeTrees(store, { base, work: head, checkout: committed }, false);
  const separated = (await store.changes(head, tree)).filter((change) => !mixed.includes(change.path));
  return inTemporaryFolder(async (folder) => {
    const env = { GIT_INDEX_FILE: join(folder, "index") };
    const run = async (args: string[], options?: GitOptions): Promise<string> =>
      (await git(path, ["-c", "core.sparseCheckout=false", ...args], { env, ...options })).trim();
    await run(["read-tree", "HEAD"]);
    await run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { records: paths });
    for (const { path: file, after } of separated) {
      if (!after) continue;
      const { output: input } = await store.run(["cat-file", "blob", after.oid]);
      const oid = await run(["hash-object", "-w", "--stdin", `--path=${file}`], { input });
      await run(["update-index", "--add", "--cacheinfo", after.mode, oid, file]);
    }
    const whole = await run(["write-tree"]);
    if (whole === (await run(["rev-parse", "HEAD^{tree}"]))) return { commit: await run(["rev-parse", "HEAD"]), mixed };
    const hasIdentity = (await runGit(path, ["var", "GIT_COMMITTER_IDENT"], { accept: [128] })).status === 0;
    const identity = hasIdentity ? [] : ["-c", "user.name=Weft", "-c", "user.email=weft@localhost"];
    return {
      commit: await run([...identity, "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, whole]),
      mixed,
    };
  });
}

export async function mergeAsBranch(branching: Branching): Promise<WorktreeChange> {
  const { checkout, path, branch } = branching;
  const { commit, mixed } = await commitRest(branching);
  const quiet = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"];
  await git(path, ["update-ref", "refs/weft/branch", commit]);
  await git(checkout, ["-c", "protocol.file.allow=always", "fetch", ...quiet, path, "refs/weft/branch"]);
  const largeFiles = join(path, ".git", "lfs", "objects");
  const [config = ""] = await gitPaths(checkout, "config");
  if (existsSync(largeFiles))
    await cp(largeFiles, join(dirname(config), "lfs", "objects"), { recursive: true, force: false });
  // The empty old value makes Git refuse if the branch has come to exist meanwhile.
  await git(checkout, ["update-ref", "-m", "Weft: merge as a branch", `refs/heads/${branch}`, commit, ""]);
  return { type: "worktree.branched", branch, commit, mixed: listed(mixed) };
}
