import { oncePerSession, type Uses } from "../session/session.ts";
import { approve, type TrustSubject } from "../session/trust.ts";
import type { Hook, Hooks } from "./hook.ts";
import { findHookFile, type HookFile } from "./hook-file.ts";
import { parseHooks } from "./parse-hooks.ts";

export const describeHook = ({ event, matcher, command }: Hook): string =>
  `${event}${matcher ? ` /${matcher}/` : ""}: ${command}`;

export const hooksSubject = ({ path, content }: HookFile, list: readonly Hook[]): TrustSubject => ({
  what: "this project's hooks",
  path,
  content,
  details: `These commands would run with your permissions:\n${list.map(describeHook).join("\n")}`,
});

const inForce = oncePerSession((): { content?: string; hooks?: Promise<Hooks | undefined> } => ({}));

async function load(session: Uses<"pi" | "ctx" | "user">, file: HookFile | undefined): Promise<Hooks | undefined> {
  if (!file) return undefined;
  const { list, problems } = parseHooks(file);
  const { shellPath } = session.pi.getSettings();
  if (problems.length > 0) session.user.notify(`Weft hooks:\n${problems.join("\n")}`, "warning");
  return list.length > 0 && (await approve(session, hooksSubject(file, list)))
    ? { root: file.root, shellPath, list }
    : undefined;
}

/**
 * The hooks in force. The file is read again only on `reread`, when the user speaks,
 * so a model that edits it while working alone can neither add a hook nor drop one.
 */
export function approvedHooks(session: Uses<"pi" | "ctx" | "user">, reread = false): Promise<Hooks | undefined> {
  const current = inForce(session);
  if (current.hooks && !reread) return current.hooks;
  const file = findHookFile(session.ctx.cwd);
  if (!current.hooks || file?.content !== current.content) current.hooks = load(session, file);
  current.content = file?.content;
  return current.hooks;
}
