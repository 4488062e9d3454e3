import type { SimpleStreamOptions } from "@earendil-works/pi-ai";

/** What lets sibling forks read one cache entry of the conversation that they inherit. */
export interface CacheSharing {
  /** Equal for siblings. OpenAI routes by it. */
  key: string;
  /** The start of the first message that is the fork's own. Given for its first request only. */
  ownText?: string;
}

type Block = { type?: string; text?: string; cache_control?: object; cachePoint?: object };
type Turn = { role?: string; content?: string | Block[] };
interface Payload {
  prompt_cache_key?: string;
  tools?: Block[];
  system?: string | Block[];
  messages?: Turn[];
}

/** Anthropic's limit. */
const MAX_BREAKPOINTS = 4;

const blocksOf = (content: string | Block[] | undefined): Block[] => (Array.isArray(content) ? content : []);

/** Anthropic and Bedrock write an entry only at a breakpoint, and Pi sets the last one behind the fork's own task. */
function addBreakpoint({ tools = [], system, messages = [] }: Payload, ownText: string): void {
  const isOwn = ({ role, content }: Turn): boolean =>
    role === "user" &&
    [content].flat().some((block) => (typeof block === "string" ? block : block?.text)?.startsWith(ownText));
  const shared = messages
    .slice(0, Math.max(0, messages.findLastIndex(isOwn)))
    .findLast(({ content }) => content?.length);
  const marked = [...tools, ...blocksOf(system), ...messages.flatMap(({ content }) => blocksOf(content))].filter(
    (block) => block.cache_control ?? block.cachePoint,
  );
  const [first] = marked;
  if (!shared || !first) return;
  shared.content = typeof shared.content === "string" ? [{ type: "text", text: shared.content }] : shared.content;
  if (first.cachePoint) return void (marked.length < MAX_BREAKPOINTS && shared.content?.push(first));
  const last = shared.content?.findLast(({ type = "" }) => !type.includes("thinking"));
  if (last) last.cache_control = marked.at(-1)?.cache_control;
  // The earliest covers the least, and the next one covers that too.
  if (last && marked.length >= MAX_BREAKPOINTS) first.cache_control = undefined;
}

export const shareCache = (options: SimpleStreamOptions, { key, ownText }: CacheSharing): SimpleStreamOptions => ({
  ...options,
  onPayload(given, model) {
    const payload: Payload = Object(given);
    payload.prompt_cache_key &&= key;
    if (ownText) addBreakpoint(payload, ownText);
    return options.onPayload?.(given, model);
  },
});
