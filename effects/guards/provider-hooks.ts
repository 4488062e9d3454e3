import type { ProviderHeaders, ProviderResponse, SimpleStreamOptions } from "@earendil-works/pi-ai";
import type { Uses } from "../session/session.ts";
import type { ProviderEvent } from "./events.ts";
import { PROVIDER_EVENTS } from "./events.ts";
import type { GuardSession, Scope } from "./run-handlers.ts";
import { hasHandlers, runHandlers } from "./run-handlers.ts";

/** The options of a request that pass it through the other extensions' provider hooks. If one fails, it is not sent. */
export interface ProviderHooks {
  transformHeaders(headers: ProviderHeaders): Promise<ProviderHeaders>;
  onPayload(payload: unknown): Promise<unknown>;
  onResponse(response: ProviderResponse): Promise<void>;
}

export const hookedEvents = (session: Uses<"pi" | "ctx" | "settings">): ProviderEvent[] =>
  session.settings.threads.inheritGuards ? PROVIDER_EVENTS.filter((event) => hasHandlers(session, event)) : [];

export function providerHooks(session: GuardSession, scope: Scope): ProviderHooks {
  return {
    async transformHeaders(headers) {
      const event = { type: "before_provider_headers", headers };
      await runHandlers(session, scope, event);
      return headers;
    },
    async onPayload(payload) {
      const event = { type: "before_provider_request", payload };
      await runHandlers(session, scope, event, (answer) => {
        if (answer !== undefined) event.payload = answer;
      });
      return event.payload;
    },
    // These only look, and the response is paid for.
    onResponse: ({ status, headers }) => {
      const event = { type: "after_provider_response", status, headers };
      return runHandlers(session, scope, event).catch(() => {});
    },
  };
}

/** A request's own options come first, as they do in Pi. */
export const withHooks = (options: SimpleStreamOptions, hooks: ProviderHooks | undefined): SimpleStreamOptions =>
  hooks
    ? {
        ...options,
        ...hooks,
        onPayload: async (payload, model) => hooks.onPayload((await options.onPayload?.(payload, model)) ?? payload),
        async onResponse(response, model) {
          await options.onResponse?.(response, model);
          await hooks.onResponse(response);
        },
      }
    : options;
