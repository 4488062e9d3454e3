import { existsSync, statSync } from "node:fs";

const modifiedAt = (path: string): number | undefined => (existsSync(path) ? statSync(path).mtimeMs : undefined);

/** The files that the parent wrote last. A child cannot tell those from the work of its own shell commands. */
export class ParentEdits {
  readonly #modifiedAt = new Map<string, number | undefined>();

  add(path: string): void {
    this.#modifiedAt.set(path, modifiedAt(path));
  }

  has(path: string): boolean {
    return this.#modifiedAt.has(path) && this.#modifiedAt.get(path) === modifiedAt(path);
  }
}
