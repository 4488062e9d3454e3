import type { Api, Model } from "@earendil-works/pi-ai";
import { Refusal } from "../../machines/decision.ts";
import type { GoalOptions } from "../../reducers/goal/options.ts";
import type { ThinkingLevel } from "../../reducers/thread/events.ts";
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

/** A rough shape of one request: its input as far as the cache does not pay for it, and its output at each thinking level. */
const INPUT_TOKENS = 4000;
const OUTPUT_TOKENS: Record<ThinkingLevel, number> = {
  off: 500,
  minimal: 700,
  low: 1000,
  medium: 1500,
  high: 2500,
  xhigh: 4000,
  max: 6000,
};

/** A router may choose any model, so its listed price says nothing. */
export const isRouter = (model: Model<Api>): boolean =>
  isVirtualModel(model) || model.cost.input < 0 || (model.cost.input === 0 && /(^|\/)auto\b/.test(model.id));

/** For comparing two choices. */
export const expectedPrice = ({ cost }: Model<Api>, thinking: ThinkingLevel): number =>
  cost.input * INPUT_TOKENS + cost.output * OUTPUT_TOKENS[thinking];
