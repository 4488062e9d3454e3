import { chmodSync, lstatSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";

/** Few enough to collide, as files and as folders. */
const PATHS = [
  "a",
  "a/b",
  "a/b/c",
  "d e.txt",
  "é語/f",
  "é語/g.bin",
  "-x",
  "*",
  "sub/.gitattributes",
  "sub/s.txt",
  "sub/t.txt",
];
const ATTRIBUTES = ["* text eol=crlf\n", "* merge=ours ident\n", "* filter=absent -diff\n", "* text=auto\n"];

const path = fc.constantFrom(...PATHS);
const bytes = fc.oneof(
  fc.uint8Array({ maxLength: 40 }),
  fc.array(fc.constantFrom("one\n", "two\r\n", "$Id$\n", "\uFEFF", "end")).map((lines) => lines.join("")),
);

export const edits = (maxLength) =>
  fc.array(
    fc.record({
      kind: fc.constantFrom("write", "write", "write", "remove", "chmod", "link", "rename"),
      path,
      other: path,
      bytes,
    }),
    { minLength: 1, maxLength },
  );

function statsOf(root, path) {
  const parts = path.split("/");
  let stats;
  for (let depth = 1; depth <= parts.length; depth++) {
    if (depth > 1 && !stats?.isDirectory()) return undefined;
    stats = lstatSync(join(root, ...parts.slice(0, depth)), { throwIfNoEntry: false });
  }
  return stats;
}

/** Frees a path, and makes folders of whatever is above it. */
function clear(root, path) {
  for (let above = dirname(path); above !== "."; above = dirname(above))
    if (statsOf(root, above)?.isDirectory() === false) rmSync(join(root, above));
  mkdirSync(join(root, dirname(path)), { recursive: true });
  rmSync(join(root, path), { recursive: true, force: true });
  return join(root, path);
}

export function applyEdits(root, list) {
  for (const { kind, path, other, bytes } of list) {
    const stats = statsOf(root, path);
    const content = path.endsWith(".gitattributes") ? ATTRIBUTES[bytes.length % ATTRIBUTES.length] : bytes;
    if (kind === "write") writeFileSync(clear(root, path), content);
    if (kind === "remove" && stats) rmSync(join(root, path), { recursive: true });
    if (kind === "chmod" && stats?.isFile()) chmodSync(join(root, path), stats.mode ^ 0o111);
    if (kind === "link") symlinkSync(other, clear(root, path));
    if (kind === "rename" && stats && path[0] !== other[0]) renameSync(join(root, path), clear(root, other));
  }
}
