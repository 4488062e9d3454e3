import type { Api, Model, TranscriptContext } from "@earendil-works/pi-ai";
import { getApiProvider } from "@earendil-works/pi-ai/compat";

/** A model of Pi's that only routes to others. Pi marks it by this API name, which it does not export. */
export const isVirtualModel = (model: Model<Api>): boolean => model.api === "pi-virtual";

/**
 * Loads the code that speaks a provider's protocol, which Pi imports only when a stream is opened.
 * This one has no address, key or conversation and is aborted already, so it fails as soon as the code is there.
 */
export async function loadProviderCode(api: Api): Promise<void> {
  const nothing = { api, provider: "", id: "" } as Model<Api>;
  const noConversation = undefined as unknown as TranscriptContext;
  await getApiProvider(api)?.streamSimple(nothing, noConversation, { signal: AbortSignal.abort() }).result();
}

export const modelKey = ({ provider, id }: Model<Api>): string => `${provider}/${id}`;
