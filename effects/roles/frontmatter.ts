import { parseFrontmatter } from "@earendil-works/pi-coding-agent";

const FENCED = /^---[ \t]*\n(?<head>(?:.*\n)*?)---[ \t]*(?:\n|$)/;
const KEY_LINE = /^(?=["']?[A-Za-z_][\w-]*["']?[ \t]*:)/m;

const PROSE_KEY = /^(context|user|human|assistant|commentary|examples?)$/i;

/** One key's value: as YAML where that is valid, and else as the plain text that people meant. */
function readValue(block: string): unknown {
  const raw = block.slice(block.indexOf(":") + 1);
  try {
    return parseFrontmatter(`---\nvalue: ${raw.replace(/^\t/gm, "  ")}\n---\n`).frontmatter.value ?? null;
  } catch {
    return raw.replace(/(^|\s)#.*$/gm, "").trim();
  }
}

const keyOf = (block: string): string | undefined => /^["']?([A-Za-z_][\w-]*)["']?[ \t]*:/.exec(block)?.[1];

/** Lower case, without `_` and `-`. */
const plainKey = (written: string): string => written.replace(/[ _-]/g, "").toLowerCase();

/** Claude Code's descriptions run on with examples, whose lines look like keys. */
function continues(description: string, block: string, isOwnKey: (key: string) => boolean): boolean {
  const written = keyOf(block) ?? "";
  const isInExample = description.lastIndexOf("<example>") > description.lastIndexOf("</example>");
  if (/^context[ \t]*:[ \t]*["']?(fork|fresh)\W*$/i.test(block)) return false;
  return PROSE_KEY.test(written) || (!isOwnKey(plainKey(written)) && (isInExample || /^[A-Z]/.test(written)));
}

/** A key with a space in it, or indented below a plain value, would be read as part of that value, and its restriction lost. */
function withStrayKeys(head: string, isOwnKey: (key: string) => boolean): string {
  let takesLines = false;
  return head.replace(
    /^([ \t]*)([A-Za-z][\w -]{0,30}?)[ \t]*:(.*)/gm,
    (line, indent: string, key: string, rest: string) => {
      if (indent && takesLines) return line;
      const isStray = key.split(" ").length <= 2 && isOwnKey(plainKey(key));
      if (!indent || isStray) takesLines = /^\s*($|[|>"'{[#])/.test(rest);
      return isStray ? `${key.replaceAll(" ", "_")}:${rest}` : line;
    },
  );
}

export interface Frontmatter {
  /** By their plain spelling. */
  keys: Map<string, unknown>;
  spellings: Map<string, string>;
  body: string;
}

/**
 * Splits a Markdown file into keys and body. A key for which `isOwnKey` holds is never taken for prose.
 * Yields `undefined` without frontmatter, and throws if it is not closed or holds no key.
 */
export function readFrontmatter(content: string, isOwnKey: (key: string) => boolean): Frontmatter | undefined {
  // Trimming drops a byte order mark too.
  const text = content
    .trimStart()
    .replace(/^<!--[\s\S]*?-->\s*(?=---)/, "")
    .replace(/\r\n?/g, "\n");
  if (!/^---[ \t]*\n/.test(text)) return undefined;
  const match = FENCED.exec(text);
  if (!match) throw new Error("its frontmatter has no closing ---");

  const head = match.groups?.head ?? "";
  const indent = /^[ \t]*(?=[^\s#])/m.exec(head)?.[0] ?? "";
  const keys = new Map<string, unknown>();
  const spellings = new Map<string, string>();
  let description: string | undefined;
  for (const block of withStrayKeys(head.replace(new RegExp(`^${indent}`, "gm"), ""), isOwnKey).split(KEY_LINE)) {
    if (block.replace(/#.*/g, "").trim() === "") continue;
    const written = keyOf(block);
    if (!written) throw new Error(`"${block.trim().slice(0, 40)}" is not a key`);
    if (description !== undefined && continues(description, block, isOwnKey)) {
      description += block;
      keys.set("description", description);
      continue;
    }
    const key = plainKey(written);
    if (keys.has(key)) throw new Error(`it gives "${key}" twice`);
    // In prose, "issue #12" is no comment.
    keys.set(key, readValue(key === "description" ? block.replace(/ #(?=\w)/g, "\u00a0#") : block));
    spellings.set(key, written);
    description = key === "description" ? block.slice(block.indexOf(":") + 1) : undefined;
  }
  return { keys, spellings, body: text.slice(match[0].length).trim() };
}
