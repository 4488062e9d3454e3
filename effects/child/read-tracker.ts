import { statSync } from "node:fs";

function stampOf(path: string): string | undefined {
  try {
    const { ino, size, mtimeMs } = statSync(path);
    return `${ino} ${size} ${mtimeMs}`;
  } catch {
    return undefined;
  }
}

/** Remembers each file as a child last saw it, so that it cannot `write` over what somebody else has put there since. */
export class ReadTracker {
  readonly #seen = new Map<string, string | undefined>();

  see(path: string): void {
    this.#seen.set(path, stampOf(path));
  }

  hasChanged(path: string): boolean {
    const now = this.#seen.has(path) ? stampOf(path) : undefined;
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
