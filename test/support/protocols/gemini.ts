import { sign } from "./validate.ts";

function readPart({ text, thought, thoughtSignature: signature, functionCall: call, functionResponse: result }) {
  if (call) return { kind: "call", id: call.name, name: call.name, text: JSON.stringify(call.args) };
  if (result) return { kind: "result", id: result.name, text: result.response.output ?? result.response.error };
  return { kind: thought ? "thinking" : text === undefined ? "image" : "text", text, signature };
}

export const gemini = {
  name: "gemini",
  path: /:streamGenerateContent/,
  cache: "prefix",
  forbiddenKeywords: ["const", "patternProperties", "$schema", "allOf", "not"],
  read: ({ tools = [], systemInstruction, contents }) => ({
    tools: tools
      .flatMap(({ functionDeclarations }) => functionDeclarations)
      .map((tool) => ({ parameters: tool.parametersJsonSchema, ...tool })),
    blocks: [{ ...systemInstruction, role: "system" }, ...contents].flatMap(({ role, parts = [] }, message) =>
      parts.map((part) => ({ message, role: role === "model" ? "assistant" : role, ...readPart(part) })),
    ),
  }),
  error: ({ status, error }) => ({ error: { code: status, message: error } }),

  write(send, { thinking, text, calls, finish = "STOP", usage }) {
    const parts = [
      thinking && { text: thinking, thought: true, thoughtSignature: sign(thinking, calls) },
      text && { text },
      ...calls.map(({ id, name, args }) => ({ functionCall: { id, name, args } })),
    ].filter(Boolean);
    const promptTokenCount = usage.input + usage.cacheRead;
    send({
      candidates: [{ content: { role: "model", parts }, finishReason: finish }],
      usageMetadata: {
        promptTokenCount,
        cachedContentTokenCount: usage.cacheRead,
        candidatesTokenCount: usage.output,
        totalTokenCount: promptTokenCount + usage.output,
      },
    });
  },
};
