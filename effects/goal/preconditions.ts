import { Refusal } from "../../machines/decision.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { isVirtualModel } from "../pi/models.ts";
import { checkModel } from "../providers/check-model.ts";
import type { Uses } from "../session/session.ts";

/** What must hold before a goal may make a request. */
export function checkGoalCanRun(
  { pi, ctx }: Uses<"pi" | "ctx">,
  goalTool: string,
  { limits }: GoalOptions,
): Refusal | undefined {
  const { model } = ctx;
  if (!ctx.sessionManager.getSessionFile())
    return new Refusal("unsaved_session", "A goal needs a saved session. Start Pi without --no-session.");
  if (!pi.getAllTools().some(({ name }) => name === goalTool)) {
    const problem = `Pi's tool options exclude ${goalTool}, so a goal could never end. Add it to --tools.`;
    return new Refusal("no_goal_tool", problem);
  }
  // A virtual model has no prices itself; the models that it routes to do.
  if (limits.cost !== undefined && model && !isVirtualModel(model) && model.cost.input + model.cost.output === 0)
    return new Refusal(
      "no_prices",
      `${model.name} has no prices, so --max-cost would never be reached. Use --max-tokens.`,
    );
  return checkModel(ctx);
}
