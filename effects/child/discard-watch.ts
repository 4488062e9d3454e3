import { join } from "node:path";
import { blobId, statsAt } from "../files/paths.ts";
import { inBatches } from "../os/batches.ts";
import { addNotes, readNotes } from "../worktrees/label.ts";

const DISCARDS = /\bgit\b[^\n;&|]*\s(stash|reset|restore|checkout|switch|clean)\b/;
/** These put an older version in place and leave the index alone. */
const RESTORES =
  /\b(apply|patch)\b[^\n;&|]*\s(-\w*R|--reverse)\b|\bgit\b[^\n;&|]*\s(show|cat-file)\b[^\n;&|]*\w:[^\n;&|]*\s>/;
/** Any other verb may rewrite files, an alias too. */
const HARMLESS_GIT =
  /\bgit\s+(-C\s+\S+\s+|-c\s+\S+\s+|--\S+\s+)*(status|diff|log|show|blame|grep|add|commit|rm|mv|branch|tag|fetch|push|(ls|rev)-\w+)\b/g;
const RUNS_SCRIPT =
  /(^|[;&|(\n])\s*(\S*\/\S+|(ba|z)?sh|source|\.|npm|npx|pnpm|yarn|bun|node|python\S*|make|just)(\s|[;&|)]|$)/;

/** Notes which of the user's uncommitted files Git may have rewritten in a worktree. The parent judges by their content what was lost. */
export class DiscardWatch {
  readonly #root: string;
  readonly #uncommitted: readonly string[];
  readonly #known = new Map<string, { changedAt: number; content: string }>();

  constructor(root: string, uncommitted: readonly string[]) {
    this.#root = root;
    this.#uncommitted = uncommitted;
  }

  /** Call it before a shell command, and what it returns afterwards. */
  async around(command: string): Promise<(() => Promise<void>) | undefined> {
    const namesDiscard = DISCARDS.test(command) || RESTORES.test(command);
    // A script or another verb shows in the index. So does a harmless call, which is let off if there is nothing else.
    const rest = command.replace(HARMLESS_GIT, "harmless");
    const isHarmless = !namesDiscard && rest !== command && !/(?<![.\w-])git\s/.test(rest) && !RUNS_SCRIPT.test(rest);
    if (this.#uncommitted.length === 0 || isHarmless) return undefined;
    const before = await this.#look();
    return async () => {
      const after = await this.#look();
      if (!namesDiscard && before.index === after.index) return;
      const rewritten = new Map(readNotes(this.#root).rewritten);
      for (const [at, path] of this.#uncommitted.entries()) {
        const [was = "", is] = [before.contents[at], after.contents[at]];
        // It is back, as after `git stash pop`.
        if (rewritten.get(path) === is) rewritten.delete(path);
        else if (was !== is && !rewritten.has(path)) rewritten.set(path, was);
      }
      addNotes(this.#root, { rewritten: [...rewritten] });
    };
  }

  async #look(): Promise<{ index: number | undefined; contents: string[] }> {
    const index = (await statsAt(this.#root, ".git/index"))?.ctimeMs;
    return { index, contents: await inBatches(this.#uncommitted, (path) => this.#contentOf(path)) };
  }

  async #contentOf(path: string): Promise<string> {
    const stats = await statsAt(this.#root, path);
    if (!stats) return "absent";
    const known = this.#known.get(path);
    if (known?.changedAt === stats.ctimeMs) return known.content;
    // A background job may remove it meanwhile.
    const content = `${stats.mode} ${await blobId(join(this.#root, path), stats).catch(() => stats.ctimeMs)}`;
    this.#known.set(path, { changedAt: stats.ctimeMs, content });
    return content;
  }
}
