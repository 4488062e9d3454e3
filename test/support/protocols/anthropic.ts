import { sign } from "./validate.ts";

const asBlocks = (content = []) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

const READERS = {
  text: ({ text }) => ({ kind: "text", text }),
  thinking: ({ thinking, signature }) => ({ kind: "thinking", text: thinking, signature }),
  tool_use: ({ id, name, input }) => ({ kind: "call", id, name, text: JSON.stringify(input) }),
  tool_result: ({ tool_use_id: id, content }) => ({
    kind: "result",
    id,
    text: asBlocks(content)
      .map(({ text }) => text)
      .join(""),
  }),
};

export const anthropic = {
  name: "anthropic",
  path: /\/messages/,
  cache: "breakpoints",
  read: ({ tools = [], system, messages }) => ({
    tools: tools.map(({ name, description, input_schema: parameters, cache_control }) => ({
      name,
      description,
      parameters,
      breakpoint: !!cache_control,
    })),
    blocks: [{ role: "system", content: system }, ...messages].flatMap(({ role, content }, message) =>
      asBlocks(content).map(({ cache_control, ...block }) => ({
        message,
        role,
        breakpoint: !!cache_control,
        ...(READERS[block.type]?.(block) ?? { kind: block.type, text: JSON.stringify(block) }),
      })),
    ),
  }),
  error: ({ status, error }) => ({
    type: "error",
    error: { type: status === 429 ? "rate_limit_error" : "invalid_request_error", message: error },
  }),

  write(send, { model, thinking, text, calls, finish, usage }) {
    const counts = {
      input_tokens: usage.input,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite,
      output_tokens: usage.output,
    };
    const blocks = [
      thinking && [
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking },
        { type: "signature_delta", signature: sign(thinking, calls) },
      ],
      text && [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ],
      ...calls.map(({ id, name, args }) => [
        { type: "tool_use", id, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(args) },
      ]),
    ];
    send({
      type: "message_start",
      message: { id: "msg", type: "message", role: "assistant", model, content: [], usage: counts },
    });
    for (const [index, [content_block, ...deltas]] of blocks.filter(Boolean).entries()) {
      send({ type: "content_block_start", index, content_block });
      for (const delta of deltas) send({ type: "content_block_delta", index, delta });
      send({ type: "content_block_stop", index });
    }
    send({
      type: "message_delta",
      delta: { stop_reason: finish ?? (calls.length > 0 ? "tool_use" : "end_turn") },
      usage: counts,
    });
    send({ type: "message_stop" });
  },
};
