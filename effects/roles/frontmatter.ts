import { parseFrontmatter } from "@earendil-works/pi-coding-agent";

const FENCED = /^---[ \t]*\n(?<head>(?:.*\n)*?)---[ \t]*(?:\n|$)/;
const KEY_LINE = /^(?=["']?[A-Za-z_][\w-]*["']?[ \t]*:)/m;

/** One key's value: as YAML where that is valid, and else as the plain text that people meant. */
function readValue(block: string): unknown {
  const raw = block.slice(block.indexOf(":") + 1);
  try {
    return parseFrontmatter(`---\nvalue: ${raw.replace(/^\t/gm, "  ")}\n---\n`).frontmatter.value ?? null;
  } catch {
    return raw.replace(/(^|\s)#.*$/gm, "").trim();
  }
}

/**
 * Splits a Markdown file into keys and body. Keys come back in lower case, without `_` and `-`.
 * Yields `undefined` without frontmatter, and throws if it is not closed or holds no key.
 */
export function readFrontmatter(content: string): { keys: Map<string, unknown>; body: string } | undefined {
  // Trimming drops a byte order mark too.
  const text = content.trimStart().replace(/\r\n?/g, "\n");
  if (!/^---[ \t]*\n/.test(text)) return undefined;
  const match = FENCED.exec(text);
  if (!match) throw new Error("its frontmatter has no closing ---");
  const head = match.groups?.head ?? "";
  const indent = /^[ \t]*(?=[^\s#])/m.exec(head)?.[0] ?? "";
  const keys = new Map<string, unknown>();
  for (const block of head.replace(new RegExp(`^${indent}`, "gm"), "").split(KEY_LINE)) {
    if (block.replace(/#.*/g, "").trim() === "") continue;
    if (!/^["']?[A-Za-z_][\w-]*["']?[ \t]*:/.test(block))
      throw new Error(`"${block.trim().slice(0, 40)}" is not a key`);
    const key = block
      .slice(0, block.indexOf(":"))
      .replace(/[\s"'_-]/g, "")
      .toLowerCase();
    if (keys.has(key)) throw new Error(`it gives "${key}" twice`);
    keys.set(key, readValue(block));
  }
  return { keys, body: text.slice(match[0].length).trim() };
}
