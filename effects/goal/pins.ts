// What a score rests on besides the recorded files. It is noted whenever the user sets the goal to work.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "shell-quote";
import { scoreCommandOf } from "../../machines/goal/trials.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { positionOf } from "../files/git.ts";
import { gitPath } from "../files/paths.ts";
import type { Recorder } from "../files/recorder.ts";
import { digest, realPath, repositoryRoot, toolPath } from "../os/paths.ts";
import { repositoriesAmong, repositoryContent } from "./nested-repositories.ts";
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

/** The absolute paths of the scripts that a command spells out. */
export const namedScripts = (cwd: string, command: string): string[] =>
  parse(command.replace(/\$\{[^}]*\}?/g, "")).flatMap((word) =>
    typeof word === "string" && SCRIPT.test(word) && !BUILT.test(word) ? [realPath(toolPath(cwd, word))] : [],
  );

/** The nested repositories that no `--allow` frees. Among the pinned scripts, theirs are the paths that end in a slash. */
export async function repositoryPins(
  cwd: string,
  recorder: Recorder,
  { allow = [] }: GoalOptions,
  unrecorded: readonly string[],
): Promise<Pins["scripts"]> {
  const isAllowed = protectedBy(allow, gitPath(recorder.root, realPath(cwd)));
  const pins: Pins["scripts"] = {};
  for (const path of repositoriesAmong(recorder, unrecorded))
    if (!isAllowed(path)) pins[path] = await repositoryContent(join(recorder.root, path));
  return pins;
}

/** Git's HEAD, and what has no checkpoints: nested repositories, and the commands' scripts that are ignored or outside the checkout. */
export async function pinsOf(cwd: string, recorder: Recorder, options: GoalOptions): Promise<Pins> {
  const listing = await recorder.listFiles();
  const recorded = new Set(typeof listing === "string" ? [] : listing.recorded);
  const isAllowed = protectedBy(options.allow ?? [], gitPath(recorder.root, realPath(cwd)));
  const scripts = await repositoryPins(cwd, recorder, options, typeof listing === "string" ? [] : listing.unignored);
  for (const path of namedScripts(cwd, `${scoreCommandOf(options)} ; ${options.verify ?? ""}`)) {
    const inside = gitPath(recorder.root, path);
    const content = recorded.has(inside) || isAllowed(inside) ? "" : await contentOf(path);
    if (content) scripts[path] = content;
  }
  return { head: await headIn(recorder.root), scripts };
}

export async function changedScripts({ scripts = {} }: Partial<Pins> = {}): Promise<string[]> {
  const files = Object.keys(scripts).filter((path) => !path.endsWith("/"));
  const now = await Promise.all(files.map(contentOf));
  return files.filter((path, index) => now[index] !== scripts[path]);
}
