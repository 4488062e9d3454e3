import { join } from "node:path";
import { blobId, statsAt } from "../files/paths.ts";
import { inBatches } from "../os/batches.ts";
import { addNotes, readNotes } from "../worktrees/label.ts";

const GIT_VERBS = /\bgit(?:\s+(?:-[Cc]\s+(?:"[^"]*"|'[^']*'|[^\s"'])+|--\S+))*\s+([a-z][\w-]*)/g;
/** These put no other version of a file in its place. Any other verb may, an alias too. */
const HARMLESS_VERB =
  /^(status|diff|log|show|blame|grep|add|commit|rm|mv|branch|tag|config|remote|fetch|push|(ls|rev)-\w+)$/;
const WRITES_OUTPUT = /\bgit\b[^\n;&|]*\s(show|diff)\b[^\n;&]*((?<!2)>(?!&|\s*\/dev\/)|\|\s*(patch|tee|sponge)\b)/;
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
    const verbs = [...command.matchAll(GIT_VERBS)].map(([, verb = ""]) => verb);
    const namesDiscard = verbs.some((verb) => !HARMLESS_VERB.test(verb)) || WRITES_OUTPUT.test(command);
    // A script may run Git too, which shows in the index. So does a harmless call, which is let off if there is no script.
    const isHarmless = !namesDiscard && verbs.length > 0 && !RUNS_SCRIPT.test(command);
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
