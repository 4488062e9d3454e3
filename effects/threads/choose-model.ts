import { type Api, clampThinkingLevel, getSupportedThinkingLevels, type Model } from "@earendil-works/pi-ai";
import { Refusal } from "../../machines/decision.ts";
import { clip } from "../../reducers/text.ts";
import { THINKING_LEVELS, type ThinkingLevel } from "../../reducers/thread/events.ts";
import { lazy } from "../os/lazy.ts";
import { modelKey } from "../pi/models.ts";
import { newestOfFamily } from "../providers/family.ts";
import type { Role } from "../roles/discover.ts";
import type { Uses } from "../session/session.ts";

const loadGlobs = lazy(() => import("picomatch"));

export interface ModelChoice {
  model: Model<Api>;
  thinking: ThinkingLevel;
  /** Where the model came from. */
  source: "call" | "role" | "defaultModel" | "parent";
  isInherited: boolean;
  remarks: string[];
}

const asLevel = (text: string | undefined): ThinkingLevel | undefined =>
  THINKING_LEVELS.find((level) => level === text?.toLowerCase());

/** The model recorded as `provider/id`. The parent's may be one that no catalogue lists. */
export function recordedModel({ ctx }: Uses<"ctx">, key: string): Model<Api> | undefined {
  if (ctx.model && modelKey(ctx.model) === key) return ctx.model;
  const [provider = "", ...id] = key.split("/");
  const model = ctx.modelRegistry.find(provider, id.join("/"));
  return model && ctx.modelRegistry.hasConfiguredAuth(model) ? model : undefined;
}

const choices = (models: readonly Model<Api>[]): string => clip(models.map(modelKey).join(", "), 1200) || "none";

/** Resolves what a person or a model wrote. It never guesses across providers, since that changes who sends the bill. */
function findModel(
  session: Uses<"ctx">,
  written: string,
  lenient: boolean,
): { model: Model<Api>; level?: ThinkingLevel; remark?: string } | Refusal {
  const parent = session.ctx.model;
  const available = session.ctx.modelRegistry.getAvailable();
  const exact = (text: string): Model<Api>[] => {
    const byKey =
      recordedModel(session, text) ?? available.find((model) => modelKey(model).toLowerCase() === text.toLowerCase());
    if (byKey) return [byKey];
    const byId = available.filter(({ id }) => id.toLowerCase() === text.toLowerCase());
    const own = byId.filter(({ provider }) => provider === parent?.provider);
    return own.length > 0 || available.some(({ provider }) => text.startsWith(`${provider}/`)) ? own : byId;
  };
  const level = exact(written).length > 0 ? undefined : asLevel(/:(\w+)$/.exec(written)?.[1]);
  const text = level ? written.slice(0, -level.length - 1) : written;
  const matches = text.toLowerCase() === "inherit" && parent ? [parent] : exact(text);
  if (matches.length === 1 && matches[0]) return { model: matches[0], level };
  if (matches.length === 0 && parent && !text.includes("/")) {
    const model = newestOfFamily(available, parent, text) ?? (lenient ? parent : undefined);
    if (model) return { model, level, remark: `The model "${text}" is taken as ${modelKey(model)}.` };
  }
  const problem = matches.length > 1 ? "is offered by several providers" : "is unknown or has no login";
  return new Refusal(
    "unknown_model",
    `The model "${clip(text, 120)}" ${problem}. Choose from: ${choices(matches.length > 1 ? matches : available)}.`,
  );
}

/** Refuses a model outside `threads.allowedModels`. */
export async function checkAllowed(session: Uses<"ctx" | "settings">, model: Model<Api>): Promise<Refusal | undefined> {
  const patterns = session.settings.threads.allowedModels;
  if (!patterns) return undefined;
  const { isMatch } = (await loadGlobs()).default;
  // In Bash mode a star crosses slashes, which model ids may hold. A pattern with a slash starts at the provider.
  const fits = (one: Model<Api>, pattern: string): boolean =>
    [modelKey(one), ...(pattern.includes("/") ? [] : [one.id])].some((name) =>
      isMatch(name, pattern, { bash: true, nocase: true }),
    );
  const { denied = [], listed = [] } = Object.groupBy(patterns, (pattern) =>
    pattern.startsWith("!") ? "denied" : "listed",
  );
  const isAllowed = (one: Model<Api>): boolean =>
    (listed.some((pattern) => fits(one, pattern)) || (listed.length === 0 && denied.length > 0)) &&
    !denied.some((pattern) => fits(one, pattern.slice(1)));
  if (isAllowed(model)) return undefined;
  const allowed = session.ctx.modelRegistry.getAvailable().filter(isAllowed);
  return new Refusal(
    "model_not_allowed",
    `${modelKey(model)} is outside threads.allowedModels. Allowed: ${choices(allowed)}.`,
  );
}

/** The call's model, else the role's, else `defaultModel`, else the parent's; and a thinking level that it supports. */
export async function chooseModel(
  session: Uses<"pi" | "ctx" | "settings">,
  role: Role | undefined,
  call: { model?: string; thinking?: string },
): Promise<ModelChoice | Refusal> {
  const candidates = [
    ["call", call.model],
    ["role", role?.model],
    ["defaultModel", session.settings.threads.defaultModel],
  ] as const;
  const [source, written = "inherit"] = candidates.find(([, text]) => text) ?? (["parent"] as const);
  const found = findModel(session, written, source === "role");
  if (found instanceof Refusal) return found;
  const { model, level, remark } = found;
  const refusal = await checkAllowed(session, model);
  if (refusal) return refusal;
  const supported = getSupportedThinkingLevels(model);
  const called = call.thinking ?? (source === "call" ? level : undefined);
  const isInherited = called?.toLowerCase() === "inherit";
  if (called && !isInherited && !supported.some((one) => one === asLevel(called))) {
    return new Refusal(
      "bad_thinking",
      `${modelKey(model)} has no thinking level "${clip(called, 40)}". Choose from: inherit, ${supported.join(", ")}.`,
    );
  }
  const stated = isInherited ? undefined : (asLevel(called) ?? asLevel(role?.thinking) ?? level);
  const thinking = clampThinkingLevel(model, stated ?? session.pi.getThinkingLevel());
  const lowered =
    stated && stated !== thinking
      ? `${modelKey(model)} has no thinking level ${stated}; it gets ${thinking}.`
      : undefined;
  return {
    model,
    thinking,
    source,
    isInherited: /^inherit\b/i.test(written),
    remarks: [remark, lowered].filter((text) => text !== undefined),
  };
}

/** The fallbacks that exist and are allowed. One that is not costs a remark, not the spawn. */
export async function chooseFallbacks(
  session: Uses<"ctx" | "settings">,
  role: Role | undefined,
  first: Model<Api>,
): Promise<{ models: string[]; remarks: string[] }> {
  const models = new Set<string>();
  const remarks: string[] = [];
  for (const written of role?.fallbackModels ?? session.settings.threads.fallbackModels) {
    const found = findModel(session, written, false);
    const refusal = found instanceof Refusal ? found : await checkAllowed(session, found.model);
    if (refusal)
      remarks.push(
        `The fallback ${written} is skipped: it is ${refusal.code === "unknown_model" ? "unknown" : "not allowed"}.`,
      );
    else if ("model" in found && modelKey(found.model) !== modelKey(first)) models.add(modelKey(found.model));
  }
  return { models: [...models], remarks };
}
