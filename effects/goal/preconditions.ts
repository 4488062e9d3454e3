import { Refusal } from "../../machines/decision.ts";
import { activeGoal } from "../../machines/state.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import type { Store } from "../log/store.ts";
import { modelKey } from "../pi/models.ts";
import { checkModel } from "../providers/check-model.ts";
import { checkPriced } from "../providers/prices.ts";
import { oncePerSession, type Uses } from "../session/session.ts";
import { readPiSettings } from "../settings/pi-settings.ts";
import { checkAllowed } from "../threads/choose-model.ts";

/** A file that cannot be read may hold limits. */
const brokenLimits = oncePerSession(({ ctx, settings }: Uses<"ctx" | "settings">) => [
  ...settings.brokenLimits,
  ...readPiSettings({ ctx }).unreadable,
]);

/** What must hold before a goal may make a request. */
export function checkGoalCanRun(
  { pi, ctx, settings }: Uses<"pi" | "ctx" | "settings">,
  goalTool: string,
  options: GoalOptions,
): Refusal | undefined {
  const broken = brokenLimits({ ctx, settings });
  if (broken.length > 0)
    return new Refusal("bad_settings", `${broken.join(" ")} No goal runs until that is fixed and Pi is reloaded.`);
  if (!ctx.sessionManager.getSessionFile())
    return new Refusal("unsaved_session", "A goal needs a saved session. Start Pi without --no-session.");
  if (!pi.getAllTools().some(({ name }) => name === goalTool)) {
    const problem = `Pi's tool options exclude ${goalTool}, so a goal could never end. Add it to --tools.`;
    return new Refusal("no_goal_tool", problem);
  }
  const wayOut = `Use --max-tokens in place of ${settings.goal.limits.cost ? "goal.limits.cost" : "--max-cost"}.`;
  return checkPriced(options, ctx.model, wayOut) ?? checkModel(ctx);
}

/** Another model ends a back-off, unless the goal's cost limit could not count it. */
export function followModelSwitches(session: Uses<"pi" | "ctx" | "settings">, store: Store): void {
  session.pi.on("model_select", async ({ model }) => {
    const refusal = checkPriced(activeGoal(store.state)?.options, model);
    if (refusal) return void store.dispatch({ type: "pauseGoal", cause: "overrun", reason: refusal.message });
    if (!(await checkAllowed(session, model))) store.dispatch({ type: "followParent", model: modelKey(model) });
    store.dispatch({ type: "recoverGoal", byAnswer: false });
  });
}
