import { setTimeout as sleep } from "node:timers/promises";

/**
 * Each protocol reads a request as its tools and a flat list of blocks, `{message, role, kind, text, id, signature, breakpoint}`,
 * where `kind` is text, image, call, result or thinking. And it writes a reply as its provider streams one.
 */
export const completions = {
  name: "completions",
  path: /chat\/completions/,
  read: ({ tools = [], messages }) => ({
    tools: tools.map((tool) => tool.function),
    blocks: messages.map(({ role, content }, message) => ({
      message,
      role: role === "developer" ? "system" : role,
      kind: "text",
      text: typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join(""),
    })),
  }),
  error: ({ error }) => ({ error: { message: error } }),

  async write(send, { model, thinking, text, calls, finish, usage, streamMs }) {
    const delta = (value, reason = null) =>
      send({ id: "r", model, choices: [{ index: 0, delta: value, finish_reason: reason }] });
    const slices = streamMs ? 10 : 1;
    const pour = async (whole, emit) => {
      const size = Math.ceil(whole.length / slices);
      for (let slice = 0; slice < slices; slice++) {
        if (streamMs) await sleep(streamMs / slices / (calls.length + (text ? 1 : 0)));
        emit(whole.slice(slice * size, (slice + 1) * size));
      }
    };
    if (thinking) delta({ reasoning_content: thinking });
    if (text) await pour(text, (content) => delta({ content }));
    for (const [index, { id, name, args }] of calls.entries()) {
      delta({ tool_calls: [{ index, id, type: "function", function: { name } }] });
      await pour(JSON.stringify(args), (part) => delta({ tool_calls: [{ index, function: { arguments: part } }] }));
    }
    delta({}, finish ?? (calls.length > 0 ? "tool_calls" : "stop"));
    send({ id: "r", model, choices: [], usage: { prompt_tokens: usage.input, completion_tokens: usage.output } });
  },
};
