import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { type FileEntry, parseSessionEntries } from "@earendil-works/pi-coding-agent";

/** A longer line is skipped, so that one huge message cannot swell the parent. */
const MAX_LINE_BYTES = 4_000_000;
const NEWLINE = 0x0a;

/** Reads a transcript as it grows. It never opens it as a session, since that can write to the file. */
export class TranscriptFollower {
  readonly path: string;
  #offset = 0;
  #line: Buffer[] = [];
  #lineBytes = 0;

  constructor(path: string) {
    this.path = path;
  }

  /** Yields what has been added since the last call, a few entries at a time. Calls must not overlap. */
  async *readMore(): AsyncGenerator<FileEntry[]> {
    const size = (await stat(this.path).catch(() => undefined))?.size ?? 0;
    if (size <= this.#offset) return;
    for await (const chunk of createReadStream(this.path, {
      start: this.#offset,
      end: size - 1,
    }) as AsyncIterable<Buffer>) {
      const entries: FileEntry[] = [];
      this.#offset += chunk.length;
      for (let start = 0; start < chunk.length; ) {
        const newline = chunk.indexOf(NEWLINE, start);
        const end = newline < 0 ? chunk.length : newline + 1;
        this.#lineBytes += end - start;
        if (this.#lineBytes <= MAX_LINE_BYTES) this.#line.push(chunk.subarray(start, end));
        start = end;
        if (newline < 0) break;
        if (this.#lineBytes <= MAX_LINE_BYTES)
          entries.push(...parseSessionEntries(Buffer.concat(this.#line).toString()));
        this.#line = [];
        this.#lineBytes = 0;
      }
      yield entries;
    }
  }
}
