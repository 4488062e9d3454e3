import {
  type Api,
  type AssistantMessage,
  type AssistantMessageEventStream,
  createAssistantMessageEventStream,
  fauxAssistantMessage,
  InMemoryCredentialStore,
  type Model,
  type SimpleStreamOptions,
  type TranscriptContext,
} from "@earendil-works/pi-ai";
import { ModelRuntime } from "@earendil-works/pi-coding-agent";
import type { Clues } from "../providers/fault.ts";
import type { CacheSharing } from "../providers/share-cache.ts";
import { requestFromParent } from "./channel.ts";
import type { HostConfig } from "./protocol.ts";

export const RELAY_API = "weft-relay";

interface RelayedAnswer {
  message?: AssistantMessage;
  clues?: Clues;
}

/** In a request's options: what a relay needs, since functions cannot cross to the parent. */
export interface Relayed {
  threadId?: string;
  sharing?: CacheSharing;
  onClues?(clues: Clues): void;
}

let direct: Promise<ModelRuntime> | undefined;
const relays = new Map<string, Promise<ModelRuntime>>();

/** Has the parent make the request, with its providers and credentials, and plays back the answer. */
function relayStream(
  model: Model<Api>,
  context: TranscriptContext,
  options: SimpleStreamOptions & Relayed = {},
): AssistantMessageEventStream {
  const stream = createAssistantMessageEventStream();
  const {
    signal = new AbortController().signal,
    reasoning,
    maxTokens,
    sessionId,
    thinkingBudgets,
    transport,
    timeoutMs,
  } = options;
  const { provider, id } = model;
  const portable = { reasoning, maxTokens, sessionId, thinkingBudgets, transport, timeoutMs };
  const request = { kind: "model", provider, id, context, options: portable, sharing: options.sharing } as const;
  void requestFromParent(options.threadId ?? "", request, signal).then((answer) => {
    const { message = fauxAssistantMessage("", { stopReason: "aborted" }), clues }: RelayedAnswer = Object(answer);
    if (clues) options.onClues?.(clues);
    const { stopReason } = message;
    if (stopReason === "error" || stopReason === "aborted")
      stream.push({ type: "error", reason: stopReason, error: message });
    else stream.push({ type: "done", reason: stopReason === "pending" ? "stop" : stopReason, message });
    stream.end();
  });
  return stream;
}

export interface ModelAccess {
  modelRuntime: ModelRuntime;
  model: Model<Api>;
}

/** A model in a runtime of its own, which knows none of the user's providers or logins. */
export async function detachedModel(
  like: Model<Api>,
  { streamSimple, ...reach }: { api: Api; baseUrl: string; streamSimple?: typeof relayStream },
): Promise<ModelAccess> {
  const modelRuntime = await ModelRuntime.create({
    credentials: new InMemoryCredentialStore(),
    modelsPath: null,
    refreshOnCreate: false,
  });
  const model = { ...like, ...reach };
  modelRuntime.registerProvider(model.provider, {
    ...reach,
    apiKey: "none",
    streamSimple,
    models: [{ ...model, type: "chat" }],
  });
  return { modelRuntime, model };
}

/** The runtime and model with which a child reaches the model of `config`. All direct children share one runtime. */
export async function modelAccess({ model, relay }: HostConfig): Promise<ModelAccess> {
  if (!relay) {
    direct ??= ModelRuntime.create({ allowModelNetwork: false });
    const modelRuntime = await direct;
    const known = modelRuntime.getModel(model.provider, model.id) && modelRuntime.hasConfiguredAuth(model.provider);
    if (known) return { modelRuntime, model };
  }
  const key = `${model.provider}/${model.id}`;
  const modelRuntime =
    relays.get(key) ??
    detachedModel(model, { api: RELAY_API, baseUrl: "relay:", streamSimple: relayStream }).then(
      (access) => access.modelRuntime,
    );
  relays.set(key, modelRuntime);
  return { modelRuntime: await modelRuntime, model: { ...model, api: RELAY_API } };
}

/** A token refresh that is cut off can lose the login. */
export const settleCredentials = async (): Promise<void> => (await direct)?.settleCredentialWrites();
