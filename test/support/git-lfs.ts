import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./scratch.ts";

/** Puts the real git-lfs on a scratch's PATH: the machine's own, or else conda-forge's. */
export function provideGitLfs(scratch) {
  if (spawnSync("git", ["lfs", "version"], { env: scratch.env }).status === 0) return;
  const prefix = join(ROOT, ".cache", "git-lfs");
  if (!existsSync(join(prefix, "bin", "git-lfs")))
    execFileSync("micromamba", ["create", "-q", "-y", "-p", prefix, "-c", "conda-forge", "git-lfs"]);
  scratch.env.PATH += `:${join(prefix, "bin")}`;
}
