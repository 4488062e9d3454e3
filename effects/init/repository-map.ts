import { open, stat } from "node:fs/promises";
import { join } from "node:path";
import { oneLine } from "../../reducers/text.ts";
import type { Evidence } from "./evidence.ts";

const LAYOUT_BYTES = 12_000;
const EXCERPT_BYTES = 24_000;
const BYTES_PER_EXCERPT = 4000;
const MAX_EXCERPTS = 16;
/** Less than this would not hold a folder's line. */
const MIN_FOLDER_BYTES = 80;

/** Manifests, then docs, then CI. */
const KEY_FILES = [
  /(^|\/)(package\.json|pyproject\.toml|cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?|gemfile|composer\.json|mix\.exs|package\.swift|cmakelists\.txt|makefile|justfile|deno\.jsonc?|setup\.(py|cfg)|requirements\.txt|[^/]+\.csproj)$/i,
  /(^|\/)(readme|contributing|developing|architecture)(\.(md|rst|txt))?$/i,
  /^(\.github\/workflows\/[^/]+|\.gitlab-ci\.yml|\.circleci\/config\.yml|\.ci\/[^/]+|jenkinsfile|azure-pipelines\.yml)$/i,
];

interface Folder {
  path: string;
  total: number;
  files: string[];
  folders: Map<string, Folder>;
}

function buildTree(files: readonly string[]): Folder {
  const newFolder = (path: string): Folder => ({ path, total: 0, files: [], folders: new Map() });
  const root = newFolder("");
  for (const file of files) {
    const names = file.split("/");
    const leaf = names.pop();
    let folder = root;
    for (const name of names) {
      folder.total++;
      const next = folder.folders.get(name) ?? newFolder(`${folder.path}${name}/`);
      folder.folders.set(name, next);
      folder = next;
    }
    folder.total++;
    if (leaf) folder.files.push(leaf);
  }
  return root;
}

/** Describes a folder within `budget` bytes. Siblings share equally, and what a small one leaves goes to the larger. */
function layout(folder: Folder, budget: number): string {
  const subfolders = [...folder.folders.values()].sort((a, b) => a.total - b.total);
  const heading = `${folder.path || "./"} (${folder.total})`;
  const room = Math.min(folder.path ? 240 : 1500, budget / (subfolders.length > 0 ? 3 : 1.2) - heading.length);
  const names = room > 8 ? oneLine(folder.files.slice(0, 100).join(" "), Math.floor(room)) : "";
  const own = `${oneLine(heading, 200)}${names && `: ${names}`}\n`;
  let left = budget - Buffer.byteLength(own);
  if (left < 0) return "";
  const shown = subfolders.slice(Math.max(0, subfolders.length - Math.floor(left / (MIN_FOLDER_BYTES / 2))));
  const parts = shown.map((subfolder, index) => {
    const text = layout(subfolder, left / (shown.length - index));
    left -= Buffer.byteLength(text);
    return text;
  });
  return own + parts.sort().join("");
}

async function excerpt(evidence: Evidence, file: string, bytes: number): Promise<string> {
  const path = join(evidence.root, file);
  if (!evidence.allows(path) || !(await stat(path)).isFile()) return "";
  const handle = await open(path);
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(bytes)).finally(() => handle.close());
  const text = new TextDecoder().decode(buffer.subarray(0, bytesRead)).replace(/[\r\uFFFD]/g, "");
  if (text.includes("\0")) return "";
  return `<file path=${JSON.stringify(oneLine(file, 200))}>\n${text.replaceAll("</file", "<\\file").trim()}${bytesRead === bytes ? "\n[cut]" : ""}\n</file>`;
}

/** The layout of the repository and the start of its key files, in under 40 KB whatever its size. */
export async function repositoryMap(evidence: Evidence): Promise<string> {
  const rank = (file: string): number => (KEY_FILES[2]?.test(file) ? 1.5 : file.split("/").length);
  const candidates = evidence.files.filter((file) => KEY_FILES.some((pattern) => pattern.test(file)));
  const chosen = candidates.sort((a, b) => rank(a) - rank(b)).slice(0, MAX_EXCERPTS);
  const bytes = Math.min(BYTES_PER_EXCERPT, Math.floor(EXCERPT_BYTES / chosen.length) - 250);
  const excerpts = await Promise.all(chosen.map((file) => excerpt(evidence, file, bytes).catch(() => "")));
  return [`<layout>\n${layout(buildTree(evidence.files), LAYOUT_BYTES)}</layout>`, ...excerpts.filter(Boolean)].join(
    "\n\n",
  );
}
