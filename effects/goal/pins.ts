// What a score rests on besides the recorded files. It is noted whenever the user sets the goal to work.

import { readFile } from "node:fs/promises";
import { parse } from "shell-quote";
import { scoreCommandOf } from "../../machines/goal/trials.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { positionOf } from "../files/git.ts";
import { gitPath } from "../files/paths.ts";
import type { Recorder } from "../files/recorder.ts";
import { digest, realPath, repositoryRoot, toolPath } from "../os/paths.ts";
import { protectedBy } from "./protect.ts";

type Pins = NonNullable<GoalOptions["pins"]>;

const SCRIPT = /\.([cm]?[jt]s|py|rb|pl|php|lua|(ba|z)?sh)$/;
/** What is built changes with its source. */
const BUILT = /(^|\/)(dist|build|out|lib|target)\//;

const contentOf = (path: string): Promise<string> => readFile(path, "utf8").then(digest, () => "");

export async function headIn(root: string): Promise<string | undefined> {
  const { head = "", branch = "" } = repositoryRoot(root) ? await positionOf(root) : {};
  return `${branch} ${head}`.trim() || undefined;
}

/** Git's HEAD, and the scripts of the commands that are ignored or outside the checkout, and so have no checkpoints. */
export async function pinsOf(cwd: string, recorder: Recorder, options: GoalOptions): Promise<Pins> {
  const listing = await recorder.listFiles();
  const recorded = new Set(typeof listing === "string" ? [] : listing.recorded);
  const isAllowed = protectedBy(options.allow ?? [], gitPath(recorder.root, realPath(cwd)));
  const words = parse(`${scoreCommandOf(options)} ; ${options.verify ?? ""}`.replace(/\$\{[^}]*\}?/g, ""));
  const named = words.filter(
    (word): word is string => typeof word === "string" && SCRIPT.test(word) && !BUILT.test(word),
  );
  const scripts: Record<string, string> = {};
  for (const path of named.map((name) => realPath(toolPath(cwd, name)))) {
    const inside = gitPath(recorder.root, path);
    const content = recorded.has(inside) || isAllowed(inside) ? "" : await contentOf(path);
    if (content) scripts[path] = content;
  }
  return { head: await headIn(recorder.root), scripts };
}

export async function changedScripts({ scripts = {} }: Partial<Pins> = {}): Promise<string[]> {
  const now = await Promise.all(Object.keys(scripts).map(contentOf));
  return Object.entries(scripts).flatMap(([path, content], index) => (now[index] === content ? [] : [path]));
}
