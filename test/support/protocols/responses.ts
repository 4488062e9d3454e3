import { randomUUID } from "node:crypto";
import { sign } from "./validate.ts";

const textOf = (content = []) =>
  typeof content === "string" ? content : content.map(({ text = "[image]" }) => text).join("");

function readItem({ type = "message", role, content, summary, call_id: id, name, ...item }) {
  if (type === "message") return { role: role === "developer" ? "system" : role, kind: "text", text: textOf(content) };
  if (type === "reasoning")
    return { role: "assistant", kind: "thinking", text: textOf(summary), signature: item.encrypted_content };
  if (type === "function_call") return { role: "assistant", kind: "call", id, name, text: item.arguments };
  if (type === "function_call_output") return { role: "user", kind: "result", id, text: textOf(item.output) };
  return { role: "system", kind: type, text: JSON.stringify(item), tools: item.tools };
}

export const responses = {
  name: "responses",
  path: /\/responses/,
  cache: "prefix",
  read({ tools = [], instructions, input }) {
    const blocks = [...(instructions ? [{ role: "system", content: instructions }] : []), ...input].map(readItem);
    // The items of one reply stand side by side.
    for (const [index, block] of blocks.entries())
      block.message =
        block.role === "assistant" && blocks[index - 1]?.role === "assistant" ? blocks[index - 1].message : index;
    return { tools, blocks };
  },
  error: ({ error }) => ({ error: { message: error } }),

  write(send, { thinking, text, calls, usage }) {
    const id = (prefix) => `${prefix}_${randomUUID().slice(0, 8)}`;
    const output = [
      thinking && {
        type: "reasoning",
        id: id("rs"),
        summary: [{ type: "summary_text", text: thinking }],
        encrypted_content: sign(thinking, calls),
      },
      text && {
        type: "message",
        id: id("msg"),
        role: "assistant",
        status: "completed",
        content: [{ type: "output_text", text, annotations: [] }],
      },
      ...calls.map((call) => ({
        type: "function_call",
        id: id("fc"),
        call_id: call.id,
        name: call.name,
        arguments: JSON.stringify(call.args),
      })),
    ].filter(Boolean);
    const response = { id: id("resp") };
    send({ type: "response.created", response });
    for (const [output_index, item] of output.entries()) {
      send({ type: "response.output_item.added", output_index, item });
      send({ type: "response.output_item.done", output_index, item });
    }
    const input_tokens = usage.input + usage.cacheRead;
    const counts = {
      input_tokens,
      input_tokens_details: { cached_tokens: usage.cacheRead },
      output_tokens: usage.output,
      total_tokens: input_tokens + usage.output,
    };
    send({ type: "response.completed", response: { ...response, status: "completed", output, usage: counts } });
  },
};
