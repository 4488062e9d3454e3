import { existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { generateDiffString, type ToolCallEvent, type ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import { clip } from "../../reducers/text.ts";
import { isFolder, isInside, realPath, toolPath } from "../os/paths.ts";
import type { Uses } from "../session/session.ts";
import type { Evidence } from "./evidence.ts";

const MAX_GUIDE_CHARS = 16_000;
const BACKUP_ENTRY = "weft-replaced-file";

const readIfThere = (path: string): string | undefined => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

/** Holds the model to reading evidence and writing one file, for as long as `/init` runs. */
export class InitGuard {
  outcome: "nothing" | "written" | "declined" = "nothing";
  readonly target: string;
  readonly #session: Uses<"pi" | "ctx" | "user">;
  readonly #evidence: Evidence;

  constructor(session: Uses<"pi" | "ctx" | "user">, evidence: Evidence) {
    this.#session = session;
    this.#evidence = evidence;
    this.target = join(evidence.root, "AGENTS.md");
  }

  /** Writing through such a link would create or change some file elsewhere. */
  get targetLeadsAway(): boolean {
    const isLink = lstatSync(this.target, { throwIfNoEntry: false })?.isSymbolicLink();
    return !!isLink && (!existsSync(this.target) || !isInside(this.#evidence.root, realPath(this.target)));
  }

  /** Starts to guard, and returns the way to stop. The tool list is left alone: Pi would restore a narrowed one after a crash. */
  install(): () => void {
    const { pi } = this.#session;
    const stops = [
      pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
        options.contextFiles = options.contextFiles.filter(
          ({ path }) => !isInside(this.#evidence.root, realPath(path)),
        );
      }),
      pi.on("tool_call", (call, { signal }) => this.#admit(call, signal)),
      pi.on("tool_result", ({ toolName, input, isError }) => {
        const path = this.#pathOf(input);
        if (toolName === "write" && !isError) this.outcome = "written";
        if (toolName === "write" || !isFolder(path)) return undefined;
        return {
          content: [{ type: "text", text: clip(this.#evidence.namesIn(path).join("\n"), 8000) || "(empty)" }],
          isError: false,
        };
      }),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }

  #pathOf(input: Record<string, unknown>): string {
    return toolPath(this.#session.ctx.cwd, typeof input.path === "string" ? input.path : ".");
  }

  async #admit(
    { toolName, input }: ToolCallEvent,
    signal: AbortSignal | undefined,
  ): Promise<ToolCallEventResult | undefined> {
    const fields: Record<string, unknown> = input;
    const path = this.#pathOf(fields);
    const block = (reason: string): ToolCallEventResult => ({ block: true, reason });
    if (this.outcome === "declined") return { ...block("The user keeps the existing AGENTS.md."), terminate: true };
    // The tool gets the path that was checked, whatever else it might have made of the spelling.
    fields.path = path;
    if (toolName === "read" || toolName === "ls") {
      return isFolder(path) || this.#evidence.allows(path)
        ? undefined
        : block("That file is missing, ignored, secret or earlier guidance, so it is not evidence.");
    }
    if (toolName !== "write" || path !== realPath(this.target))
      return block(`During /init you may only read, and write ${this.target}.`);
    const content = String(fields.content);
    if (content.trim() === "" || content.length > MAX_GUIDE_CHARS)
      return block(`Write between 1 and ${MAX_GUIDE_CHARS} characters.`);
    return this.outcome === "written" ? undefined : this.#confirmReplacement(content, signal);
  }

  async #confirmReplacement(
    content: string,
    signal: AbortSignal | undefined,
  ): Promise<ToolCallEventResult | undefined> {
    const old = readIfThere(this.target);
    if (old === undefined) return undefined;
    const { diff } = generateDiffString(old.replaceAll("\r\n", "\n"), content);
    if (!(await this.#session.user.confirm("Replace AGENTS.md?", diff, signal))) {
      this.outcome = "declined";
      return { block: true, terminate: true, reason: "The user keeps the existing AGENTS.md." };
    }
    // The user agreed to a diff against the text that they saw.
    if (readIfThere(this.target) !== old) return this.#confirmReplacement(content, signal);
    this.#session.pi.appendEntry(BACKUP_ENTRY, { path: this.target, text: old });
    return undefined;
  }
}
