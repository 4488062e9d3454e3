import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Kept beside a worktree by the parent, for other branches and for `/weft prune`, which have no log to ask. */
export interface Label {
  checkout: string;
  sessionId: string;
  visit?: string;
  /** Absent in format 1, where the folder is a worktree of the user's repository. */
  store?: string;
  /** Work that is safe elsewhere. The folder is disposable while it holds no other. In format 1, a commit. */
  merged: string;
  /** The work as it was last recorded. */
  head?: string;
  /** The tree that the folder was filled from. */
  initial: string;
  /** The user's commit that the work began on. */
  commit: string;
  submodules: string[];
  /** The files that held uncommitted changes of the user's. */
  uncommitted: string[];
  /** The conflicts that it was filled with. */
  conflicts?: string[];
  /** What is copied in from the checkout for each launch, and what the checkout has besides. */
  copies: string[];
  absent: string[];
  /** Files that a merge did not take, since the checkout has its own. */
  leftAlone?: string[];
}

/** Kept inside a worktree by its child's host. */
export interface Notes {
  /** The files that it wrote with `write` or `edit`. They are work even if they are ignored. */
  wrote?: string[];
  /** Uncommitted files of the user's that a Git command of its own may have rewritten, each with a digest from before. */
  rewritten?: Array<[string, string]>;
  /** When this launch's copies were whole, and the files in them that any launch has changed. */
  copiedAt?: number;
  editedCopies?: string[];
  /** When `threads.worktreeSetup` first began, and when it succeeded. What changed in between is not the child's work. */
  setUp?: { since: number; until?: number };
  /** Why the copies were not made. */
  notCopied?: string;
}

function read<Content>(file: string): Content | undefined {
  return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as Content) : undefined;
}

function update<Content>(file: string, fields: Partial<Content>): void {
  writeFileSync(`${file}.draft`, JSON.stringify({ ...read<Content>(file), ...fields }));
  renameSync(`${file}.draft`, file);
}

export const labelFile = (path: string): string => `${path}.json`;
export const readLabel = (path: string): Label | undefined => read(labelFile(path));
export const relabel = (path: string, fields: Partial<Label>): void => update(labelFile(path), fields);

export const notesFile = (path: string): string => join(path, ".git", "weft-notes.json");
export const readNotes = (path: string): Notes => read(notesFile(path)) ?? {};
export const addNotes = (path: string, fields: Notes): void => update(notesFile(path), fields);

export const isWorktree = (path: string): boolean => existsSync(join(path, ".git"));
