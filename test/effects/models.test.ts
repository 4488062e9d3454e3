import { getModels } from "@earendil-works/pi-ai/compat";
import { expect, test } from "vitest";
import { newestOfFamily } from "../../effects/providers/family.ts";
import { confirmExpense } from "../../effects/threads/confirm-expense.ts";

test.each([
  ["amazon-bedrock", "eu.anthropic.claude-haiku-5-5", "sonnet", "eu.anthropic.claude-sonnet-5-5"],
  ["amazon-bedrock", "anthropic.claude-sonnet-5", "haiku", "anthropic.claude-haiku-5-5"],
  ["openrouter", "openai/gpt-5.4", "haiku", "anthropic/claude-haiku-5.5"],
  ["openrouter", "anthropic/claude-sonnet-5", "flash", "google/gemini-3.8-flash"],
  ["google", "gemini-2.5-pro", "flash", "gemini-3.8-flash"],
  ["google", "gemini-2.5-pro", "flash-lite", "gemini-3.5-flash-lite"],
  ["google", "gemini-2.5-flash", "pro", "gemini-3.1-pro-preview"],
  ["google", "gemini-2.5-flash", "mini", undefined],
  ["anthropic", "claude-opus-4-5", "Opus", "claude-opus-5-6"],
  ["openrouter", "openai/gpt-5.4", "grok", "x-ai/grok-4.7"],
  ["groq", "openai/gpt-oss-20b", "gpt", "openai/gpt-oss-120b"],
  ["openai", "gpt-5.4", "astra", "gpt-6.3-astra"],
])("at %s beside %s, %s is %s", (provider, id, family, expected) =>
  expect(newestOfFamily(getModels(provider), { provider, id }, family)?.id).toBe(expected),
);

const priced = (id, dollars) => ({ provider: "p", id, cost: { input: dollars, output: 5 * dollars } });

test.each([
  [priced("cheap", 1), "high", undefined],
  [priced("main", 5), "high", "not_confirmed"],
  [priced("local", 0), "max", undefined],
  [priced("openrouter/auto", 0), "off", "not_confirmed"],
])("%j at %s thinking is refused with %s", async (model, thinking, code) => {
  const session = {
    ctx: { model: priced("main", 5) },
    pi: { getThinkingLevel: () => "low" },
    settings: { threads: {} },
    user: { confirm: async () => false },
  };
  expect((await confirmExpense(session, { model, thinking }, undefined))?.code).toBe(code);
});
