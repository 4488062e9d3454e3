import { isDeepStrictEqual } from "node:util";
import type { ProviderHeaders, SimpleStreamOptions } from "@earendil-works/pi-ai";
import type { ToolCallEvent, ToolCallEventResult, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import type { ProviderEvent } from "../guards/events.ts";
import type { ProviderHooks } from "../guards/provider-hooks.ts";
import type { Admission, GuardedCall, GuardedResult } from "../guards/tool-guards.ts";
import { withheld } from "../guards/tool-guards.ts";
import { requestFromParent } from "./channel.ts";
import type { Relayed } from "./models.ts";
import type { Launch, ParentRequest } from "./protocol.ts";

const NO_PARENT = "The parent could not be asked.";
const PLACEHOLDER = "weft:kept";

const withPaths = <Value>(value: Value, from: string, to: string): Value =>
  JSON.parse(JSON.stringify(value), (_key, inner: unknown) =>
    typeof inner === "string" ? inner.replaceAll(from, () => to) : inner,
  );

/** A payload may hold signals and bytes, which cannot cross a pipe. They stay here, and are put back afterwards. */
function packed(payload: unknown): { json: string; unpack(json: string): unknown } {
  const kept: unknown[] = [];
  const isData = (value: unknown): boolean =>
    Object(value) !== value || Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  const json = JSON.stringify(payload, function (this: Record<string, unknown>, key: string, value: unknown) {
    return isData(this[key]) ? value : { [PLACEHOLDER]: kept.push(this[key]) - 1 };
  });
  return { json, unpack: (text) => JSON.parse(text, (_key, value) => kept[value?.[PLACEHOLDER]] ?? value) };
}

/** A child's side of the guards and provider hooks that its parent has. Whatever cannot be put before them fails. */
export class ParentGuards {
  readonly #launch: Launch;
  readonly #stopped: AbortSignal;
  /** The calls whose results are guarded too. */
  readonly #guarded = new Set<string>();
  #providerEvents: readonly ProviderEvent[];
  #headerFailure: unknown;

  constructor(launch: Launch, stopped: AbortSignal) {
    this.#launch = launch;
    this.#stopped = stopped;
    this.#providerEvents = launch.guards?.providerEvents ?? [];
  }

  /** A worktree's paths as the checkout has them, since that is what a guard's rules name. */
  asInCheckout<Value>(input: Value): Value {
    const { worktree } = this.#launch;
    return worktree ? withPaths(input, worktree.root, worktree.checkout) : input;
  }

  /** A guard may change `call.input` in place, as it would in the parent. */
  async admit(call: ToolCallEvent): Promise<ToolCallEventResult | undefined> {
    if (!this.#launch.guards) return undefined;
    const shown = this.#callOf(call);
    const answer = (await this.#ask<Admission>({ kind: "call", call: shown })) ?? { reason: `Not run. ${NO_PARENT}` };
    if ("reason" in answer) return { block: true, ...answer };
    if (answer.guardsResult) this.#guarded.add(call.toolCallId);
    const { worktree } = this.#launch;
    for (const key of Object.keys({ ...shown.input, ...answer.input })) {
      const value = answer.input[key];
      if (value === undefined) Reflect.deleteProperty(call.input, key);
      else if (!isDeepStrictEqual(value, shown.input[key]))
        Reflect.set(call.input, key, worktree ? withPaths(value, worktree.checkout, worktree.root) : value);
    }
    return undefined;
  }

  async screen(event: ToolResultEvent): Promise<GuardedResult | undefined> {
    if (!this.#guarded.delete(event.toolCallId)) return undefined;
    const { content, details, structuredContent, isError, usage } = event;
    const call = this.#callOf(event);
    // After a write, a formatter must find the file that was written.
    const wrote = this.#launch.writingTools.includes(event.toolName);
    const place = wrote ? { call: { ...call, input: event.input }, cwd: this.#launch.cwd } : { call };
    const result = { content, details, structuredContent, isError, usage };
    return (await this.#ask<GuardedResult>({ kind: "result", result, ...place })) ?? withheld(NO_PARENT);
  }

  /** Returns once the parent is there to count what a request costs, and after any stop that it has decided. */
  async beforeRequest(): Promise<void> {
    this.#providerEvents = (await this.#ask<ProviderEvent[]>({ kind: "mayRequest" })) ?? this.#providerEvents;
  }

  /** Pi ignores what a handler throws, so a failure here is kept for the payload's hook, which comes next. */
  async addHeaders(headers: ProviderHeaders, isRelayed: boolean): Promise<void> {
    if (isRelayed || !this.#providerEvents.includes("before_provider_headers")) return;
    try {
      const changed = await this.#hook("transformHeaders", headers);
      for (const name of Object.keys(headers)) delete headers[name];
      Object.assign(headers, changed);
    } catch (error) {
      this.#headerFailure = error;
    }
  }

  /** A relayed request never calls these: the parent, which makes it, applies its hooks itself. */
  adapt(options: SimpleStreamOptions): SimpleStreamOptions & Relayed {
    return {
      ...options,
      threadId: this.#launch.threadId,
      onPayload: async (given, model) => {
        const failure = this.#headerFailure;
        this.#headerFailure = undefined;
        if (failure) throw failure;
        const payload = (await options.onPayload?.(given, model)) ?? given;
        if (!this.#providerEvents.includes("before_provider_request")) return payload;
        const { json, unpack } = packed(payload);
        return unpack(JSON.stringify(await this.#hook("onPayload", JSON.parse(json))));
      },
      onResponse: (response, model) => {
        if (this.#providerEvents.includes("after_provider_response"))
          this.#hook("onResponse", response).catch(() => {});
        return options.onResponse?.(response, model);
      },
    };
  }

  #callOf({ toolName, toolCallId, parentToolCallId, input }: ToolCallEvent | ToolResultEvent): GuardedCall {
    // Two children's providers may give the same id.
    const own = (id: string): string => `${this.#launch.threadId}/${id}`;
    const parent = parentToolCallId && { parentToolCallId: own(parentToolCallId) };
    return { toolName, toolCallId: own(toolCallId), ...parent, input: this.asInCheckout({ ...input }) };
  }

  async #hook(hook: keyof ProviderHooks, value: unknown): Promise<unknown> {
    const answer = await this.#ask<{ value?: unknown; error?: string }>({ kind: "providerHook", hook, value });
    if (!answer || answer.error) throw new Error(answer?.error ?? NO_PARENT);
    return answer.value;
  }

  #ask<Answer>(request: ParentRequest): Promise<Answer | undefined> {
    return requestFromParent(this.#launch.threadId, request, this.#stopped) as Promise<Answer | undefined>;
  }
}
