import type { Api, Model } from "@earendil-works/pi-ai";
import { Refusal } from "../../machines/decision.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import { isVirtualModel } from "../pi/models.ts";

/** Refuses a model whose use a cost limit would not count. A virtual one has no prices, but those that it routes to do. */
export function checkPriced(
  options: GoalOptions | undefined,
  model: Model<Api> | undefined,
  wayOut = "Choose a model with prices.",
): Refusal | undefined {
  if (options?.limits.cost === undefined || !model || isVirtualModel(model)) return undefined;
  if (model.cost.input + model.cost.output > 0) return undefined;
  return new Refusal(
    "no_prices",
    `${model.name} has no prices, so the goal's cost limit would not count it. ${wayOut}`,
  );
}
