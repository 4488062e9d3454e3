import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { CONFIG_DIR_NAME } from "@earendil-works/pi-coding-agent";
import { repositoryRoot } from "../os/paths.ts";
import { messageOf } from "../os/text.ts";

/** A hooks file as it is on disk. */
export interface HookFile {
  path: string;
  /** Where its hooks start. */
  root: string;
  /** Empty if the file could not be read; `problem` then says why. */
  content: string;
  problem?: string;
}

const NAMES = ["weft-hooks.json", "killeros-hooks.json"];
const MAX_BYTES = 1_000_000;

/** The project's hooks file: in the working folder, or else at the repository's root. */
export function findHookFile(cwd: string): HookFile | undefined {
  const root = repositoryRoot(cwd) ?? cwd;
  const path = [cwd, root]
    .flatMap((folder) => NAMES.map((name) => join(folder, CONFIG_DIR_NAME, name)))
    .find(existsSync);
  if (!path) return undefined;
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_BYTES) throw new Error(`it is not a file of at most ${MAX_BYTES} bytes`);
    return { path, root, content: new TextDecoder().decode(readFileSync(path)) };
  } catch (error) {
    return { path, root, content: "", problem: messageOf(error) };
  }
}
