const ACCOUNT = { "https://api.openai.com/auth": { chatgpt_account_id: "scripted" } };

/** A model of Pi's own catalogue for each protocol. */
export const REAL_MODELS = {
  anthropic: "anthropic/claude-sonnet-4-6",
  "anthropic, with system messages in mid-conversation": "anthropic/claude-sonnet-5-5",
  responses: "openai/gpt-5.4",
  codex: "openai-codex/gpt-6-sol",
  gemini: "google/gemini-3.1-pro-preview",
};

/** Points those providers at the scripted model. `anthropic` holds more of that provider's configuration. */
export function useRealProviders(scratch, url, anthropic = {}) {
  const { providers } = JSON.parse(scratch.read(`${scratch.agentDir}/models.json`));
  const at = (baseUrl, apiKey = "scripted") => ({ baseUrl, apiKey });
  const real = {
    anthropic: { ...at(url.replace(/\/v1$/, "")), ...anthropic },
    openai: at(url),
    "openai-codex": at(url, `a.${btoa(JSON.stringify(ACCOUNT))}.c`),
    google: at(url),
  };
  scratch.writeAgent({ "models.json": { providers: { ...providers, ...real } } });
}
