import { statSync } from "node:fs";
import { stampOf } from "../files/paths.ts";

function stampAt(path: string): string | undefined {
  try {
    return stampOf(statSync(path));
  } catch {
    return undefined;
  }
}

/** Remembers each file as a child last saw it, so that it cannot `write` over what somebody else has put there since. */
export class ReadTracker {
  readonly #seen = new Map<string, string | undefined>();

  see(path: string): void {
    this.#seen.set(path, stampAt(path));
  }

  hasChanged(path: string): boolean {
    const now = this.#seen.has(path) ? stampAt(path) : undefined;
    return now !== undefined && now !== this.#seen.get(path);
  }

  /** Call it before a change of the child's own, and what it returns afterwards. What it knew before, it still knows. */
  throughOwnChange(path: string | undefined): () => void {
    const known = (path === undefined ? [...this.#seen.keys()] : [path]).filter((one) => !this.hasChanged(one));
    return () => {
      for (const one of known) this.see(one);
    };
  }
}
