import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./scratch.ts";

/** Unpacks a project, a session, its transcripts and its worktrees as a released Weft left them. Returns the session file. */
export function unpackHome(scratch, name) {
  execFileSync("tar", ["-xzf", join(ROOT, "test/golden", name), "-C", scratch.home]);
  const withPaths = execFileSync("grep", ["-rlI", "/home/user", scratch.home], { encoding: "utf8" });
  for (const path of withPaths.trim().split("\n"))
    writeFileSync(path, readFileSync(path, "utf8").replaceAll("/home/user", scratch.home));
  return join(scratch.home, "old.jsonl");
}
