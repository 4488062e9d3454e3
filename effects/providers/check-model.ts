import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Refusal } from "../../machines/decision.ts";

/** Pi tells an extension nothing when a run cannot start, so this is checked beforehand. */
export function checkModel({ model, modelRegistry }: ExtensionContext): Refusal | undefined {
  if (model && modelRegistry.hasConfiguredAuth(model)) return undefined;
  return new Refusal("no_model", "No usable model is selected. Use /login or /model first.");
}
