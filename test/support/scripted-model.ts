import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const say = (text, more = {}) => ({ text, ...more });
export const call = (name, args, more = {}) => ({ calls: [{ name, args }], ...more });
export const fail = (status, error, headers = {}) => ({ status, error, headers });
/** A reply that never comes. */
export const hang = () => new Promise(() => {});
/** Answers a conversation's nth request with the nth reply; the last one repeats. A reply may be a function. */
export const steps =
  (...replies) =>
  (request) => {
    const reply = replies[Math.min(request.step, replies.length - 1)];
    return typeof reply === "function" ? reply(request) : reply;
  };

const textOf = ({ content }) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");

function describe(body, headers) {
  const isSystem = (message) => message.role === "system" || message.role === "developer";
  const system = body.messages.filter(isSystem).map(textOf).join("\n");
  const messages = body.messages.filter((message) => !isSystem(message));
  const sinceReply = messages.slice(messages.findLastIndex((message) => message.role === "assistant") + 1);
  return {
    at: performance.now(),
    body,
    headers,
    model: body.model,
    system,
    tools: (body.tools ?? []).map((tool) => tool.function.name),
    isChild: system.includes("You are a thread"),
    isSummary: system.includes("summarization"),
    /** How many replies the conversation holds already. */
    step: messages.filter((message) => message.role === "assistant").length,
    first: textOf(messages[0] ?? {}),
    /** Everything since the model's last reply. */
    last: sinceReply.map(textOf).join("\n"),
    text: messages.map(textOf).join("\n"),
  };
}

let callCount = 0;

async function stream(response, request, reply) {
  const send = (chunk) => response.write(`data: ${JSON.stringify({ id: "r", model: request.model, ...chunk })}\n\n`);
  const delta = (value, finish = null) => send({ choices: [{ index: 0, delta: value, finish_reason: finish }] });
  const calls = reply.calls ?? [];
  const slices = reply.streamMs ? 10 : 1;
  const pour = async (text, emit) => {
    const size = Math.ceil(text.length / slices);
    for (let slice = 0; slice < slices; slice++) {
      if (reply.streamMs) await sleep(reply.streamMs / slices / (calls.length + (reply.text ? 1 : 0)));
      emit(text.slice(slice * size, (slice + 1) * size));
    }
  };
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (reply.thinking) delta({ reasoning_content: reply.thinking });
  if (reply.text) await pour(reply.text, (content) => delta({ content }));
  for (const [index, { name, args }] of calls.entries()) {
    delta({ tool_calls: [{ index, id: `call_${process.pid}_${++callCount}`, type: "function", function: { name } }] });
    await pour(JSON.stringify(args), (part) => delta({ tool_calls: [{ index, function: { arguments: part } }] }));
  }
  delta({}, reply.finish ?? (calls.length > 0 ? "tool_calls" : "stop"));
  const { input = 100, output = 10 } = reply.usage ?? {};
  send({ choices: [], usage: { prompt_tokens: input, completion_tokens: output } });
  response.end("data: [DONE]\n\n");
  return input + output;
}

/** An OpenAI-compatible server on loopback. `script(request)` returns each reply, or a promise of it. */
export async function startModel(script, { keep = true } = {}) {
  const seen = new EventEmitter().setMaxListeners(0);
  const server = createServer({ noDelay: true }, async (incoming, response) => {
    const body = await json(incoming).catch(() => undefined);
    if (!body) return response.destroy();
    const request = describe(body, incoming.headers);
    response.on("close", () => {
      request.cancelled = !response.writableEnded;
    });
    if (keep) model.requests.push(request);
    seen.emit("request");
    const reply = await model.script(request);
    if (request.cancelled) return;
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      response.end(JSON.stringify({ error: { message: reply.error } }));
    } else {
      const tokens = await stream(response, request, reply);
      model.tokens += tokens;
    }
    request.answeredAt = performance.now();
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 1024 }), "listening");
  const model = {
    script,
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests: [],
    /** Tokens of all finished replies. */
    tokens: 0,
    parentRequests: () => model.requests.filter((request) => !request.isChild),
    childRequests: () => model.requests.filter((request) => request.isChild),
    /** The first request, past or future, that `matches`. */
    async request(matches) {
      while (!model.requests.some(matches)) await once(seen, "request");
      return model.requests.find(matches);
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  return model;
}

/** A reply that waits until the test lets it go. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  return { open: resolve, reply: (reply) => () => promise.then(() => reply) };
}

export const spawn = (args, more) => call("subagent", args, more);
export const complete = (evidence = "It is done and checked.") => call("goal_update", { status: "complete", evidence });
export const bash = (command) => call("bash", { command });

/** How often `text` occurs in a request's conversation. */
export const occurrences = (request, text) => request.text.split(text).length - 1;
