import { createWriteStream, mkdirSync, type WriteStream } from "node:fs";
import { dirname } from "node:path";
import { LIMITS } from "../../reducers/limits.ts";
import { clipStart, head } from "../../reducers/text.ts";
import { withoutControls } from "../os/text.ts";

/** How the usual runners mark a failed test, and then what compilers and assertions say. */
const FAILED_TEST = /^\W*(?:not ok|FAIL|ERROR|--- FAIL|\d+\) )|\b(?:FAILED|FAILURE|FAIL|panicked)\b|^\s*[✗✖×✘✕●]/;
const ERROR_LINE = /\b(?:\w*error|\w*exception|fail(?:ed|ure)?|panic|traceback)\b/i;
const PASSED_TEST = /^\s*(?:ok\b|PASS|--- PASS|=== RUN|# Subtest|[✓✔√])|(?:\bPASSED\b|\.\.\. ok\s*$)/;
const LINE_CHARS = 300;
const HALF = LIMITS.checkOutputChars / 2;

/** Keeps a check's output in a file, and picks the lines that say what failed. */
export class CheckOutput {
  readonly #path: string;
  #file: WriteStream | undefined;
  #bytes = 0;
  #partLine = "";
  #lineNumber = 0;
  readonly #found = [FAILED_TEST, ERROR_LINE].map((pattern) => ({
    pattern,
    lines: [] as Array<[number, string]>,
    count: 0,
  }));

  constructor(path: string) {
    this.#path = path;
  }

  add(text: string): void {
    if (this.#bytes > LIMITS.checkLogBytes) return;
    this.#bytes += Buffer.byteLength(text);
    this.#file ??= this.#open();
    this.#file.write(this.#bytes > LIMITS.checkLogBytes ? "\n[Cut: the output went on.]\n" : text);
    const lines = (this.#partLine + text).split("\n");
    this.#partLine = head(lines.pop() ?? "", LINE_CHARS);
    for (const line of lines) this.#read(line);
  }

  /** `end` is the last of the output. It is all that the model needs if nothing came before it. */
  async finish(end: string): Promise<{ output: string; log?: string }> {
    const file = this.#file;
    const isKept = await new Promise((resolve) =>
      file ? file.end((error?: Error) => resolve(!error)) : resolve(false),
    );
    const log = isKept ? this.#path : undefined;
    if (this.#bytes <= LIMITS.checkOutputChars) return { output: end, log };
    let room = HALF;
    const shown = this.#found
      .flatMap(({ lines }) => lines)
      .filter(([, line]) => {
        room -= line.length + 1;
        return room >= 0;
      })
      .sort(([a], [b]) => a - b);
    const count = this.#found.reduce((sum, found) => sum + found.count, 0);
    const heading = `[${shown.length} of the ${count} lines that look like failures, by line number]`;
    const failures = count > 0 ? [heading, ...shown.map(([, line]) => line), "[The end]"] : [];
    return { output: [...failures, clipStart(end, HALF + Math.max(0, room) - 200)].join("\n"), log };
  }

  #open(): WriteStream {
    try {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    } catch {
      // The stream fails too, and the check goes on without its file.
    }
    return createWriteStream(this.#path, { mode: 0o600 }).on("error", () => {});
  }

  #read(whole: string): void {
    this.#lineNumber++;
    if (whole.length < 3) return;
    const line = withoutControls(head(whole, LINE_CHARS));
    const kind = this.#found.find(({ pattern }) => pattern.test(line));
    if (!kind || PASSED_TEST.test(line)) return;
    if (kind.count++ < LIMITS.listedFiles) kind.lines.push([this.#lineNumber, `${this.#lineNumber}: ${line.trim()}`]);
  }
}
