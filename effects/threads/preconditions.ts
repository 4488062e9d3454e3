import { Refusal } from "../../machines/decision.ts";
import type { Thread } from "../../machines/state.ts";
import { extensionsOf, UNREACHABLE } from "../guards/run-handlers.ts";
import { isNested, oncePerSession, type Uses } from "../session/session.ts";
import { readPiSettings } from "../settings/pi-settings.ts";
import { checkAllowed, recordedModel } from "./choose-model.ts";
import { toolSupply } from "./choose-tools.ts";

const brokenRestrictions = oncePerSession(({ ctx, settings }: Uses<"ctx" | "settings">) => [
  ...settings.brokenRestrictions,
  ...readPiSettings({ ctx }).unreadable,
]);

/** No thread starts while its guards cannot be reached, or the settings that restrict it cannot be read. */
export function checkSettings(session: Uses<"pi" | "ctx" | "settings">): Refusal | undefined {
  if (session.settings.threads.inheritGuards && !extensionsOf(session))
    return new Refusal(
      "unguarded",
      `${UNREACHABLE} No thread starts, unless the user sets threads.inheritGuards to false.`,
    );
  const broken = brokenRestrictions(session);
  if (broken.length === 0) return undefined;
  return new Refusal("bad_settings", `${broken.join(" ")} No thread starts until that is fixed and Pi is reloaded.`);
}

export const checkDelegation = (session: Uses<"pi" | "ctx" | "settings">): Refusal | undefined =>
  isNested()
    ? new Refusal("nested", "This Pi was started by a thread, and threads do not nest.")
    : checkSettings(session);

/** Refuses to bring back a thread whose model or tools the user has since withdrawn. */
export async function checkRevival(
  session: Uses<"pi" | "ctx" | "settings">,
  thread: Thread,
  keepsModel = true,
): Promise<Refusal | undefined> {
  const denied = thread.spec.tools.filter(toolSupply(session).isDenied);
  if (denied.length > 0) {
    const problem = `${thread.name} uses ${denied.join(", ")}, which the parent itself is now denied.`;
    return new Refusal("tool_not_allowed", problem);
  }
  if (!keepsModel) return checkDelegation(session);
  const model = recordedModel(session, thread.spec.model);
  if (!model) {
    const problem = `${thread.name}'s model ${thread.spec.model} is gone. Resume it with another model.`;
    return new Refusal("unknown_model", problem);
  }
  return checkDelegation(session) ?? checkAllowed(session, model);
}
