import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { nulSeparated } from "./git.ts";
import { inTemporaryFolder } from "./paths.ts";
import { type FileStore, PLAIN_BYTES } from "./store.ts";

/** Conflict markers carry these names. */
const SIDES = ["your-work", "the-checkout"] as const;

/** Format 1 named the sides by their commits. */
export const MARKER = `^(<{7}|>{7}) (${SIDES.join("|")}|[0-9a-f]{40})`;

/** Where one side has a file and the other a folder, Git moves the file to `<path>~<side>`. This gives the path. */
export const withoutSide = (path: string): string => path.replace(new RegExp(`~(${SIDES.join("|")})$`), "");

/** Git's messages follow the list of files: a count, as many paths, a type and a sentence each. */
function pathsInConflicts(fields: string[]): string[] {
  const paths: string[] = [];
  for (let at = 0; at < fields.length; at += Number(fields[at]) + 3) {
    const end = at + 1 + Number(fields[at]);
    if (fields[end]?.startsWith("CONFLICT")) paths.push(...fields.slice(at + 1, end));
  }
  return paths;
}

/**
 * A three-way merge of trees, in the store alone. Where it has `conflicts`, text files in the tree hold markers.
 * With `followsFolders`, a new file in a folder that the other side has moved is one.
 */
export async function mergeTrees(
  store: FileStore,
  trees: { base: string; work: string; checkout: string },
  followsFolders = true,
): Promise<{ tree: string; conflicts: string[] }> {
  const { base, work, checkout } = trees;
  if (base === checkout || work === checkout) return { tree: work, conflicts: [] };
  if (base === work) return { tree: checkout, conflicts: [] };
  const commit = async (...args: string[]): Promise<string> =>
    (await store.git(["commit-tree", "-m", "-", ...args])).trim();
  const parent = await commit(base);
  const commits = await Promise.all([work, checkout].map((tree) => commit("-p", parent, tree)));
  // Markers show the sides as they were named, so each merge gets two branches in a repository of its own.
  const { output, status } = await inTemporaryFolder(async (folder) => {
    for (const inner of ["refs/heads", "info"]) await mkdir(join(folder, inner), { recursive: true });
    await writeFile(join(folder, "HEAD"), "ref: refs/heads/none\n");
    await writeFile(join(folder, "info", "attributes"), PLAIN_BYTES);
    for (const [index, side] of SIDES.entries())
      await writeFile(join(folder, "refs/heads", side), `${commits[index]}\n`);
    const env = { GIT_DIR: folder, GIT_OBJECT_DIRECTORY: join(store.folder, "objects") };
    return store.run(
      [
        "-c",
        `merge.directoryRenames=${followsFolders && "conflict"}`,
        "merge-tree",
        "--write-tree",
        "--name-only",
        "-z",
        ...SIDES,
      ],
      { env, accept: [1, 129] },
    );
  });
  if (status === 129) throw new Error("Merging needs Git 2.38 or later.");
  const [files = "", messages = ""] = output.toString().split(/\0\0(.*)/s);
  const [tree, ...conflicted] = nulSeparated(files);
  if (!tree) throw new Error("Git could not merge the files.");
  await store.keep(tree);
  if (status === 0) return { tree, conflicts: [] };
  // A folder that one side has split up conflicts without any file doing so.
  const named = conflicted.length > 0 ? conflicted : pathsInConflicts(nulSeparated(messages));
  return { tree, conflicts: named.length > 0 ? [...new Set(named)] : ["."] };
}
