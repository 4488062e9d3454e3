import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { CONFIG_DIR_NAME } from "@earendil-works/pi-coding-agent";
import { agentDir, repositoryRoot } from "../os/paths.ts";
import { messageOf } from "../os/text.ts";

/** A hooks file as it is on disk. */
export interface HookFile {
  path: string;
  /** The user's own file, for every project. It needs no approval. */
  isUsers: boolean;
  /** Empty if the file could not be read; `problem` then says why. */
  content: string;
  problem?: string;
}

const NAME = "weft-hooks.json";
const MAX_BYTES = 1_000_000;

function readHookFile(path: string, isUsers: boolean): HookFile {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_BYTES) throw new Error(`it is not a file of at most ${MAX_BYTES} bytes`);
    return { path, isUsers, content: new TextDecoder().decode(readFileSync(path)) };
  } catch (error) {
    return { path, isUsers, content: "", problem: messageOf(error) };
  }
}

/** The user's file, and then the project's: in the working folder, or else at the repository's root. */
export function findHookFiles(cwd: string): HookFile[] {
  const own = join(agentDir(), NAME);
  const project = [cwd, repositoryRoot(cwd) ?? cwd]
    .flatMap((folder) => [NAME, "killeros-hooks.json"].map((name) => join(folder, CONFIG_DIR_NAME, name)))
    .find(existsSync);
  return [
    ...(existsSync(own) ? [readHookFile(own, true)] : []),
    ...(project && project !== own ? [readHookFile(project, false)] : []),
  ];
}
