import { join, relative } from "node:path";
import { isFolder, repositoryRoot, toolPath } from "../os/paths.ts";

/** Git reads the path in `HEAD:a/b` from the repository's root, unless it starts with a dot. */
function filesInRevision(cwd: string, revision: string): string[] {
  const paths = revision
    .split(/(?<![:/])\.{2,3}(?!\/)/)
    .flatMap((one) => /^(?:\{.*?\}|[^:{])*:(?:\d:)?(.+)/.exec(one)?.[1] ?? []);
  return paths.map((path) => (/^\.\.?\//.test(path) ? path : relative(cwd, join(repositoryRoot(cwd) ?? cwd, path))));
}

/** The files that a `grep` or a `git_read` names, and would show lines of. */
export function filesNamedBy(cwd: string, { toolName, input }: { toolName: string; input: object }): string[] {
  const { path = ".", glob, revision = "", command }: Partial<Record<string, string>> = input;
  const named =
    toolName === "grep"
      ? [path, ...(glob && !/[*?[{!]/.test(glob) ? [join(path, glob)] : [])]
      : toolName === "git_read" && command !== "status" && command !== "log"
        ? [path, ...filesInRevision(cwd, revision)]
        : [];
  return [...new Set(named)].filter((one) => !isFolder(toolPath(cwd, one)));
}
