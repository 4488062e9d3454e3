// Reads what a child has done in its worktree.

import { existsSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { isCache } from "../files/exclusions.ts";
import { differingFrom, git, gitList, nulSeparated, positionOf, runGit, untrackedFiles } from "../files/git.ts";
import { inTemporaryFolder, isListed } from "../files/paths.ts";
import type { Scanner } from "../files/scanner.ts";
import type { FileChange, FileStore, Placed } from "../files/store.ts";
import { select } from "../os/batches.ts";
import { realPath } from "../os/paths.ts";
import { editedCopies } from "./copies.ts";
import { type Label, readNotes } from "./label.ts";
import { ignoredSince, isFromSetup, leadsToCheckout, movedCopies, sparseArtefacts } from "./not-work.ts";
import { hasCommit, originalRefs, saveCommits } from "./repository.ts";

/** A thread's work: the difference between two trees of the store, and where its HEAD is. */
export interface Work {
  base: string;
  head: string;
  commit?: string;
  branch?: string;
  /** Its HEAD does not descend from the commit that it began on. */
  diverged?: boolean;
}

export interface Reading extends Work {
  /** Nested repositories, and submodules with work in them. A merge of the files cannot carry those. */
  nested: string[];
  /** Links into the checkout. */
  links: string[];
  /** New paths that are ignored or cannot be recorded, caches aside. */
  leftOut: string[];
  /** A stash, and commits that its HEAD does not reach, in words. */
  setAside: string[];
  /** The files whose uncommitted changes it threw away. A merge leaves those changes in the checkout. */
  discarded: string[];
}

/** `tree` with these paths, or all, as a checkout of `commit` has them. */
export function withCommitted(
  store: FileStore,
  tree: string | undefined,
  repository: string,
  commit: string,
  paths?: readonly string[],
): Promise<string> {
  return inTemporaryFolder(async (temporary) => {
    const folder = join(realPath(temporary), "files");
    const env = { GIT_INDEX_FILE: join(temporary, "index") };
    await mkdir(folder);
    await git(repository, ["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "read-tree", commit], {
      env,
    });
    const entries = nulSeparated(await git(repository, ["ls-files", "-z", "--stage"], { env }));
    const committed = new Set(entries.flatMap((entry) => /^1[02]\d{4} [^\t]*\t(.*)/s.exec(entry)?.[1] ?? []));
    const records = paths?.filter((path) => committed.has(path)) ?? [...committed];
    await git(repository, ["checkout-index", `--prefix=${folder}/`, "-z", "--stdin"], { env, records });
    return store.withFiles(tree, folder, paths ?? records);
  });
}

const hasStash = async (path: string): Promise<boolean> => (await git(path, ["for-each-ref", "refs/stash"])) !== "";

async function stashedFiles(path: string): Promise<string[]> {
  const stashes = (await hasStash(path)) ? await gitList(path, "stash", "list", "-z", "--format=%H") : [];
  const show = (stash: string): Promise<string[]> =>
    gitList(path, "stash", "show", "--name-only", "-z", "--no-renames", "--include-untracked", stash);
  return (await Promise.all(stashes.map(show))).flat();
}

const LEAVES_HISTORY = /\t(checkout|rebase|commit \(amend\)|reset: moving to (?!HEAD$))/m;

/**
 * `base`, with those of the `suspects` as they were committed that are now nearer to that than to the user's uncommitted
 * version. Measured from there, a file that has lost the user's change merges with that change kept.
 */
async function withoutDiscarded(
  { store, root }: Scanner,
  { commit, conflicts = [] }: Label,
  base: string,
  head: string,
  suspects: readonly FileChange[],
): Promise<string> {
  if (suspects.length === 0) return base;
  const committed = await withCommitted(
    store,
    base,
    root,
    commit,
    suspects.map(({ path }) => path),
  );
  const size = ({ added, removed }: FileChange): number => added + removed;
  const fromCommit = new Map((await store.changes(committed, head)).map((change) => [change.path, size(change)]));
  // In doubt the user's change is kept, unless the child was asked to settle that file.
  const intact = suspects.filter(
    (change) => size(change) < (fromCommit.get(change.path) ?? -1) + Number(conflicts.includes(change.path)),
  );
  return store.withEntries(
    committed,
    intact.map(({ path, before }) => ({ path, entry: before })),
  );
}

/** Whether a branch, a tag or a detached HEAD that the child has left holds commits that `head` does not reach. */
async function hasStrayCommits(path: string, head: string, moves: string): Promise<boolean> {
  const known = (await originalRefs(path)).replace(/^(\w+) .*/gm, "^$1");
  const left = [...moves.matchAll(/\tcheckout: moving from ([0-9a-f]{40,}) /g)].map(([, commit]) => `${commit}\n`);
  const args = ["rev-list", "--max-count=1", "--ignore-missing", "--branches", "--tags", "--stdin"];
  return (await git(path, args, { input: `${known}${left.join("")}^${head}\n` })) !== "";
}

/** Records the folder in the store, and gives what in it is the child's work on top of `base`. */
export async function readWork(scanner: Scanner, label: Label, base: string): Promise<Reading> {
  const { store, root: path } = scanner;
  const notes = readNotes(path);
  const copies = new Set(label.copies);
  const scan = await scanner.scan({ isWork: true, anyCount: true, skip: copies, force: notes.wrote });
  const [{ head: commit, branch }, ignored, stashed, hasBase, moves] = await Promise.all([
    positionOf(path),
    scanner.ignored(),
    stashedFiles(path),
    hasCommit(path, label.commit),
    readFile(join(path, ".git", "logs", "HEAD"), "utf8").catch(() => ""),
  ]);
  // The user may have rewritten their history, and Git collected the commit that the work began on.
  const descends = hasBase
    ? commit &&
      (await runGit(path, ["merge-base", "--is-ancestor", label.commit, commit], { accept: [1, 128] })).status === 0
    : !LEAVES_HISTORY.test(moves);
  if (commit && hasBase) await saveCommits(store, path, commit, label.commit);

  // If the store was deleted, the commit that the work began on is the best base that is left.
  const isKept = await store.has(base);
  const touched = async (): Promise<string[]> => [
    ...(await differingFrom(path, label.commit)),
    ...(await untrackedFiles(path)),
    ...(notes.wrote ?? []),
  ];
  const known = isKept ? base : await withCommitted(store, scan.tree, path, label.commit, await touched());
  const changes = await store.changes(known, scan.tree);

  const links = await select(changes, (change) => leadsToCheckout(path, label.checkout, change));
  const sinceFilled = notes.setUp && isKept ? await store.changes(label.initial, scan.tree) : [];
  const added = changes.filter(({ path: file, before }) => !before && !notes.wrote?.includes(file));
  const strays = [
    ...(isKept ? await ignoredSince(scanner, label, scan.tree, added) : []),
    ...(await movedCopies(label, added)),
  ];
  const notWork = [
    ...links,
    ...strays,
    ...(await sparseArtefacts(path, label, changes)),
    ...(await select(sinceFilled, ({ path: file }) => isFromSetup(path, file, notes))),
  ];
  const head = await store.withEntries(
    scan.tree,
    notWork.map(({ path: file, before }): Placed => ({ path: file, entry: before })),
  );

  const suspects = new Set([...new Map(notes.rewritten).keys(), ...stashed]);
  const adjusted = hasBase
    ? await withoutDiscarded(
        scanner,
        label,
        known,
        scan.tree,
        changes.filter(({ path: file }) => suspects.has(file)),
      )
    : known;

  const submodules = new Set(label.submodules);
  const moved = submodules.size > 0 ? await differingFrom(path, label.commit) : [];
  const nested = [
    ...scan.repositories.filter((folder) => !submodules.has(folder)),
    ...label.submodules.filter(
      (folder) => moved.includes(folder.slice(0, -1)) || changes.some(({ path: file }) => file.startsWith(folder)),
    ),
  ];
  const isNewWork = async (file: string): Promise<boolean> =>
    !isCache(file) &&
    !isListed(copies, file) &&
    !existsSync(join(path, file, "CACHEDIR.TAG")) &&
    !(await isFromSetup(path, file, notes));
  return {
    base: adjusted,
    head,
    commit,
    branch,
    diverged: !descends || undefined,
    nested: nested.map((folder) => folder.slice(0, -1)),
    links: links.map(({ path: file }) => file),
    leftOut: [
      ...(await select(
        [
          ...ignored,
          ...strays.map(({ path: file }) => file),
          ...scan.unrecorded.filter((file) => !scan.repositories.includes(file)),
        ],
        isNewWork,
      )),
      ...(await editedCopies(path, label)).filter((file) => !notes.wrote?.includes(file)),
    ],
    setAside: [
      ...((await hasStash(path)) ? ["a stash"] : []),
      ...((hasBase ? await hasStrayCommits(path, commit ?? label.commit, moves) : /\tcommit/.test(moves))
        ? ["commits that its HEAD does not reach"]
        : []),
    ],
    discarded: (await store.changes(known, adjusted)).map(({ path: file }) => file),
  };
}

/** What a folder holds besides its work that exists nowhere else, in words. It is deleted only with the user's yes. */
export const valuablesIn = (label: Label, { leftOut, nested, setAside }: Reading): string[] => [
  ...leftOut,
  ...(label.leftAlone ?? []),
  ...nested.map((folder) => `the repository ${folder}`),
  ...setAside,
];
