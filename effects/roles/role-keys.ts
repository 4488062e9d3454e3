import type { Frontmatter } from "./frontmatter.ts";
import { splitNames } from "./tool-names.ts";
/** The keys of one role file, read as the types that they should have. A wrong one throws, with its name. */
export class RoleKeys {
  readonly #file: Frontmatter;

  constructor(file: Frontmatter) {
    this.#file = file;
  }

  get names(): string[] {
    return [...this.#file.keys.keys()];
  }

  raw(key: string): unknown {
    return this.#file.keys.get(key);
  }

  spelling(key: string): string {
    return this.#file.spellings.get(key) ?? key;
  }

  wrong(key: string, expected: string): never {
    throw new Error(`${this.spelling(key)} must be ${expected}, not ${JSON.stringify(this.raw(key)).slice(0, 60)}`);
  }

  text(key: string): string | undefined {
    const value = this.raw(key) ?? "";
    return typeof value === "object" ? this.wrong(key, "one value") : String(value).trim() || undefined;
  }

  choice(key: string, choices: readonly string[]): string | undefined {
    const value = this.text(key)?.toLowerCase();
    return value === undefined || choices.includes(value) ? value : this.wrong(key, `one of ${choices.join(", ")}`);
  }

  flag(key: string): boolean | undefined {
    return this.text(key) === undefined ? undefined : (flagOf(this.raw(key)) ?? this.wrong(key, "true or false"));
  }

  amount(key: string): number | undefined {
    const value = this.text(key);
    return value === undefined
      ? undefined
      : Number(value) > 0
        ? Math.ceil(Number(value))
        : this.wrong(key, "a number above 0");
  }

  list(key: string): string[] | undefined {
    if (!this.#file.keys.has(key)) return undefined;
    const items = [this.raw(key) ?? []].flat();
    return items.every((item) => typeof item === "string")
      ? splitNames(items.join(","))
      : this.wrong(key, "a list of names");
  }
}

export function flagOf(value: unknown): boolean | undefined {
  const word = String(value).trim();
  return /^(true|yes|on)$/i.test(word) ? true : /^(false|no|off)$/i.test(word) ? false : undefined;
}
