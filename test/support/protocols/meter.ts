import { hash } from "node:crypto";

const CHARS_PER_TOKEN = 4;
const LEAST_TOKENS = 1024;
const LIFETIME_MS = 5 * 60_000;
const LOOK_BACK = 20;

/**
 * Bills input tokens as the providers publish it. Tools come first, then the system prompt. A read costs a tenth, and an
 * entry can be read for five minutes from when a response to it began. By Anthropic's `breakpoints` rules an entry is
 * written only at a breakpoint, for 1.25, and is found from one up to 20 blocks later. By OpenAI's `prefix` rules any
 * prefix is kept, under the request's cache key, at no extra price.
 */
export function createMeter(now = () => performance.now()) {
  const expiries = new Map();
  return {
    read(rules, { tools, blocks }, { model, prompt_cache_key: cacheKey }) {
      let [key, tokens] = [`${model} ${cacheKey}`, 0];
      const prefixes = [...tools, ...blocks].map(({ breakpoint, message: _number, ...block }) => {
        key = hash("sha1", key + JSON.stringify(block));
        tokens += Math.ceil((block.text ?? JSON.stringify(block)).length / CHARS_PER_TOKEN);
        return { key, tokens, isWritten: tokens >= LEAST_TOKENS && (rules === "prefix" || breakpoint) };
      });
      const hit = prefixes.findLast(
        (prefix, index) =>
          expiries.get(prefix.key) > now() &&
          prefixes.slice(index, index + LOOK_BACK).some(({ isWritten }) => isWritten),
      );
      const written = prefixes.filter(({ isWritten }) => isWritten);
      const cacheRead = hit?.tokens ?? 0;
      const cacheWrite = rules === "prefix" ? 0 : Math.max(0, (written.at(-1)?.tokens ?? 0) - cacheRead);
      const usage = { input: tokens - cacheRead - cacheWrite, cacheRead, cacheWrite };
      return {
        usage,
        commit() {
          for (const prefix of [...written, ...(hit ? [hit] : [])]) expiries.set(prefix.key, now() + LIFETIME_MS);
          return { ...usage, tokens, billed: usage.input + 0.1 * cacheRead + 1.25 * cacheWrite };
        },
      };
    },
  };
}
