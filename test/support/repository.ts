import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { bash, say } from "./scripted-model.ts";

export const SOLO = { "agents/solo.md": "---\nisolation: worktree\n---\nWork." };
export const COMMIT = "git -c user.name=C -c user.email=c@example.invalid commit -qam child";

/** A model that runs the last line of each task as a shell command, and reports its output. */
export const obedient = ({ body, last }) =>
  body.messages.at(-1).role === "tool" ? say(last) : bash(last.split("\n").at(-1));

/** Each file and link below `root` with its kind and a digest of its bytes. `skipped` are names at the top. */
export function contentsOf(root, skipped = [".git"], folder = "") {
  const names = readdirSync(join(root, folder)).filter((name) => folder || !skipped.includes(name));
  const parts = names.map((name) => {
    const path = join(folder, name);
    const stats = lstatSync(join(root, path));
    if (stats.isDirectory()) return contentsOf(root, skipped, path);
    if (stats.isSymbolicLink()) return { [path]: `link ${readlinkSync(join(root, path))}` };
    const digest = createHash("sha1")
      .update(readFileSync(join(root, path)))
      .digest("hex");
    return { [path]: `${stats.mode & 0o100 ? "program" : "file"} ${digest}` };
  });
  return Object.assign({}, ...parts);
}
