import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { inBatches } from "../os/batches.ts";
import { repositoryRoot } from "../os/paths.ts";
import { NEVER_WALKED } from "./exclusions.ts";
import { git, gitPaths, nulSeparated } from "./git.ts";
import { stampOf, statsAt } from "./paths.ts";

const textOf = (path: string | undefined): Promise<string> => readFile(path ?? "", "utf8").catch(() => "");

/** What a scan needs to know of the repository that a folder is in, if there is one. It only reads. */
export class RepositoryView {
  readonly #root: string;
  #paths: { index?: string; ignoreFiles: string[] } | undefined;
  #indexStamp: string | undefined;
  #tracked: ReadonlySet<string> = new Set();

  constructor(root: string) {
    this.#root = root;
  }

  /** The ignore rules that are in no `.gitignore`, weakest first, and Weft's own. */
  async ignoreRules(): Promise<string> {
    const { ignoreFiles } = await this.#locate();
    return [...(await Promise.all(ignoreFiles.map(textOf))), ...NEVER_WALKED, ""].join("\n").replaceAll("\uFEFF", "");
  }

  /** The tracked files. If they may have changed, also those that ignore rules would hide from a scan. */
  async tracked(): Promise<{ all: ReadonlySet<string>; hidden: string[] }> {
    const { index } = await this.#locate();
    const stats = index ? await statsAt(index) : undefined;
    const stamp = stampOf(stats);
    if (stamp === this.#indexStamp) return { all: this.#tracked, hidden: [] };
    const list = (...more: string[]): Promise<string> =>
      stats
        ? git(this.#root, ["-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", ...more])
        : Promise.resolve("");
    const rules = ["--ignored", "--exclude-standard", ...NEVER_WALKED.map((rule) => `--exclude=${rule}`)];
    const [listed, hidden] = await Promise.all([list(), list(...rules)]);
    const all = new Set<string>();
    await inBatches(nulSeparated(listed), (path) => all.add(path));
    this.#tracked = all;
    this.#indexStamp = stamp;
    return { all, hidden: nulSeparated(hidden) };
  }

  /** The next call of `tracked` answers in full. */
  forget(): void {
    this.#indexStamp = undefined;
  }

  async #locate(): Promise<{ index?: string; ignoreFiles: string[] }> {
    const root = this.#root;
    const repository = repositoryRoot(root);
    if (this.#paths && !!this.#paths.index === !!repository) return this.#paths;
    const configured = await git(root, ["config", "--path", "core.excludesFile"], { accept: [1] });
    const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "ignore");
    const [index, own = ""] = repository ? await gitPaths(root, "index", "info/exclude") : [];
    // The rules of a repository further up were not written for this folder.
    this.#paths = { index, ignoreFiles: [configured.trim() || usual, ...(repository === root ? [own] : [])] };
    return this.#paths;
  }
}
