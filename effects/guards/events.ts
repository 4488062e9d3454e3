export const PROVIDER_EVENTS = [
  "before_provider_headers",
  "before_provider_request",
  "after_provider_response",
] as const;
export type ProviderEvent = (typeof PROVIDER_EVENTS)[number];
