import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { realPath, repositoryRoot, resolveUserPath } from "../os/paths.ts";
import { oncePerSession, type Uses } from "../session/session.ts";
import { approve, type TrustSubject } from "../session/trust.ts";

/** `AGENTS.local.md` with its imports filled in. */
export interface Guidance {
  path: string;
  content: string;
  imports: string[];
  problems: string[];
}

/** All of it is sent with every request. */
const MAX_BYTES = 200_000;
const IMPORT_OR_FENCE = /^[ \t]*(```|~~~)[\s\S]*?^[ \t]*\1|^[ \t]*@(\S.*?)[ \t]*$/gm;

export function readGuidance(cwd: string): Guidance | undefined {
  const path = [cwd, repositoryRoot(cwd) ?? cwd].map((folder) => join(folder, "AGENTS.local.md")).find(existsSync);
  if (!path) return undefined;
  const seen = new Set<string>();
  const problems: string[] = [];
  let bytesLeft = MAX_BYTES;

  function read(file: string): string {
    const stats = existsSync(file) ? statSync(file) : undefined;
    if (!stats?.isFile()) problems.push(`${path}: the import ${file} is missing.`);
    else if (stats.size > bytesLeft)
      problems.push(`${file} is skipped: personal guidance is limited to ${MAX_BYTES} bytes.`);
    else if (!seen.has(realPath(file))) {
      seen.add(realPath(file));
      bytesLeft -= stats.size;
      const text = new TextDecoder().decode(readFileSync(file)).replace(/\r\n?/g, "\n");
      return text.replace(IMPORT_OR_FENCE, (whole, _fence, target?: string) => expand(whole, file, target)).trim();
    }
    return "";
  }

  function expand(line: string, file: string, target: string | undefined): string {
    const imported = target && resolveUserPath(dirname(file), target);
    // "@alice prefers tabs" is prose, unless such a file exists.
    return imported && (!/\s/.test(target) || existsSync(imported)) ? read(imported) : line;
  }

  const content = read(path);
  return { path, content, imports: [...seen].filter((file) => file !== path), problems };
}

export function guidanceSubject({ path, content, imports }: Guidance): TrustSubject {
  const also = imports.length > 0 ? `, with these files:\n${imports.join("\n")}` : ".";
  return {
    what: "personal guidance",
    path,
    content,
    details: `It would be sent to the model with every request${also}`,
  };
}

/** Read once, so that the start of the prompt, and with it the provider's cache, holds for the session. */
export const approvedGuidance = oncePerSession(
  async (session: Uses<"ctx" | "user">): Promise<{ path: string; content: string } | undefined> => {
    const guidance = readGuidance(session.ctx.cwd);
    if (!guidance) return undefined;
    const { path, content, problems } = guidance;
    if (problems.length > 0) session.user.notify(problems.join("\n"), "warning");
    return content && (await approve(session, guidanceSubject(guidance))) ? { path, content } : undefined;
  },
);
