import { Refusal } from "../../machines/decision.ts";
import { modelKey } from "../pi/models.ts";
import { expectedPrice, isRouter } from "../providers/prices.ts";
import { oncePerSession, type Uses } from "../session/session.ts";
import type { ModelChoice } from "./choose-model.ts";

type Priced = Pick<ModelChoice, "model" | "thinking">;

const answersOf = oncePerSession(() => new Map<string, Promise<boolean | undefined>>());

const costsNoMore = (choice: Priced, than: Priced): boolean =>
  isRouter(choice.model)
    ? modelKey(choice.model) === modelKey(than.model)
    : expectedPrice(choice.model, choice.thinking) <= expectedPrice(than.model, than.thinking);

/**
 * Asks the user before the parent's model picks something dearer than both itself and what the user configured.
 * One answer serves every spawn that wants the same.
 */
export async function confirmExpense(
  session: Uses<"pi" | "ctx" | "settings" | "user">,
  choice: Priced,
  configured: Priced | undefined,
  signal?: AbortSignal,
): Promise<Refusal | undefined> {
  const { ctx, pi, settings } = session;
  const parent = ctx.model && { model: ctx.model, thinking: pi.getThinkingLevel() };
  const accepted = [parent, configured].filter((one) => one !== undefined);
  const isCovered = accepted.some((one) => costsNoMore(choice, one));
  if (isCovered || settings.threads.allowExpensiveModels) return undefined;
  const key = `${modelKey(choice.model)} with thinking ${choice.thinking}`;
  const asked = answersOf(session);
  const { input, output } = choice.model.cost;
  const prices = isRouter(choice.model) ? "its price is not known" : `$${input} in, $${output} out per million tokens`;
  const question = `The model wants threads on ${key} (${prices}), which is likely dearer than this session.`;
  const answer = asked.get(key) ?? session.user.confirm("Allow a dearer model?", question, signal);
  asked.set(key, answer);
  if (await answer) return undefined;
  if ((await answer) === undefined) asked.delete(key);
  return new Refusal(
    "not_confirmed",
    `${key} is dearer than this session, and the user has not agreed. Leave out model and thinking, or have the user set threads.allowExpensiveModels.`,
  );
}
