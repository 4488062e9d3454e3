// The roles as the parent's model is told them: a few in its system prompt, and any on request.

import { Refusal } from "../../machines/decision.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { oneLine } from "../../reducers/text.ts";
import { inBatches } from "../os/batches.ts";
import { trustSubject, usableRoles } from "../roles/choose-role.ts";
import type { Role } from "../roles/discover.ts";
import { isReadOnly, SHELL_TOOLS } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";
import { oncePerSession } from "../session/session.ts";
import { trustOf } from "../session/trust.ts";
import { chooseModel } from "./choose-model.ts";
import { chooseTools, mcpReady } from "./choose-tools.ts";

type Session = Uses<"pi" | "ctx" | "settings">;

/** The user's own roles are paid for on every request, as long as they fit in this. */
const OWN_ROLES_CHARS = 400;
const BRIEF_CHARS = 60;
const LISTED_CHARS = 160;
const PAGE = 40;

interface Offer {
  role: Role;
  kind: string;
  /** Empty for a project's role that is not approved. */
  description: string;
}

/** The roles that could start now. */
async function offersOf(session: Session): Promise<Offer[]> {
  const offers = await inBatches(usableRoles(session), async (role): Promise<Offer[]> => {
    const choice = chooseTools(session, role, undefined);
    if (choice instanceof Refusal || /[\p{Cc}<>]/u.test(role.name) || role.name.length > LIMITS.nameChars) return [];
    if ((await chooseModel(session, role, {})) instanceof Refusal) return [];
    const hasShell = choice.tools.some((tool) => SHELL_TOOLS.includes(tool));
    const kind = `${choice.tools.every(isReadOnly) ? "Reader" : "Writer"} roles (${hasShell ? "" : "no "}shell)`;
    const mayQuote = role.source !== "project" || trustOf(session, trustSubject(role)) === "approved";
    return [{ role, kind, description: mayQuote ? role.description : "" }];
  });
  return offers.flat();
}

function grouped(offers: readonly Offer[], chars: number, separator: string): string {
  const label = ({ role, description }: Offer): string =>
    description ? `${role.name} (${oneLine(description, chars)})` : role.name;
  return [...Map.groupBy(offers, ({ kind }) => kind)]
    .map(([kind, members]) => `${kind}:${separator.replace(",", "")}${members.map(label).join(separator)}`)
    .join("\n");
}

/** Fixed for the session: a prompt that changed would be billed in full again. */
export const roleList = oncePerSession(async (session: Session): Promise<string> => {
  const offers = await offersOf(session);
  const { bundled = [], own = [] } = Object.groupBy(offers, ({ role }) =>
    role.source === "bundled" ? "bundled" : "own",
  );
  if (grouped(own, BRIEF_CHARS, ", ").length <= OWN_ROLES_CHARS) return grouped(offers, BRIEF_CHARS, ", ");
  return `${grouped(bundled, BRIEF_CHARS, ", ")}\n${own.length} more: action roles`;
});

/** One page of the roles that match the most words of `query`, in their names first. */
export async function searchRoles(session: Session, query = "", offset = 0): Promise<string> {
  await mcpReady(
    session,
    usableRoles(session).flatMap(({ tools = [] }) => tools),
  );
  const words = [...new Set(query.toLowerCase().match(/[\p{L}\p{N}+#]+/gu))].slice(0, 50);
  const all = await offersOf(session);
  const texts = all.map(({ role, description }) => [role.name.toLowerCase(), description.toLowerCase()] as const);
  // A word that few roles have says more.
  const weights = words.map((word) => 1 / texts.filter((parts) => parts.some((part) => part.includes(word))).length);
  const scoreOf = ([name, description]: readonly [string, string]): number =>
    words.reduce(
      (sum, word, index) =>
        sum + (name.includes(word) ? 3 : description.includes(word) ? 1 : 0) * Math.min(1, weights[index] ?? 0),
      name === query.trim().toLowerCase() ? 100 : 0,
    );
  const scores = new Map(all.map((offer, index) => [offer, scoreOf(texts[index] ?? ["", ""])]));
  const found = all
    .filter((offer) => words.length === 0 || scores.get(offer))
    .sort((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0));
  const page = found.slice(offset, offset + PAGE);
  if (page.length === 0) return `No role matches, of ${all.length}. Try other words, or none to list them all.`;
  const end = offset + page.length;
  const more =
    end < found.length ? `\n${found.length - end} more: search with message, or go on at offset ${end}.` : "";
  return grouped(page, LISTED_CHARS, "\n") + more;
}
