import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import zlib from "node:zlib";
import { WebSocketServer } from "ws";
import { anthropic } from "./protocols/anthropic.ts";
import { completions } from "./protocols/completions.ts";
import { gemini } from "./protocols/gemini.ts";
import { createMeter } from "./protocols/meter.ts";
import { responses } from "./protocols/responses.ts";
import { problemOf } from "./protocols/validate.ts";

export const say = (text, more = {}) => ({ text, ...more });
export const ok = () => say("ok");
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

function describe({ tools, blocks }, body, headers) {
  const textOf = (some) => some.flatMap(({ kind, text }) => (kind === "text" || kind === "result" ? [text] : []));
  const system = textOf(blocks.filter(({ role }) => role === "system")).join("\n");
  const messages = [
    ...Map.groupBy(
      blocks.filter(({ role }) => role !== "system"),
      ({ message }) => message,
    ).values(),
  ];
  const isReply = (message) => message?.[0].role === "assistant";
  const joined = (some) => some.map((message) => textOf(message).join("")).join("\n");
  return {
    at: performance.now(),
    body,
    headers,
    blocks,
    model: body.model,
    system,
    tools: tools.map(({ name }) => name),
    isChild: system.includes("You are a thread"),
    isSummary: system.includes("summarization"),
    /** How many replies the conversation holds already. */
    step: messages.filter(isReply).length,
    first: joined(messages.slice(0, 1)),
    /** Everything since the model's last reply. */
    last: joined(messages.slice(messages.findLastIndex(isReply) + 1)),
    text: joined(messages),
  };
}

let callCount = 0;

/**
 * A server on loopback that speaks Chat Completions, Anthropic Messages, OpenAI Responses with Codex's WebSocket, and
 * Gemini. `script(request)` returns each reply, or a promise of it. `now` is the clock of its cache.
 */
export async function startModel(script, { keep = true, now } = {}) {
  const seen = new EventEmitter().setMaxListeners(0);
  const meter = createMeter(now);

  /** `channel` has `refuse`, `begin`, `send` and `end`. */
  async function answer(protocol, body, headers, channel) {
    const prompt = protocol.read(body);
    const request = { ...describe(prompt, body, headers), protocol: protocol.name };
    channel.onCancel(() => {
      request.cancelled = true;
    });
    if (keep) model.requests.push(request);
    seen.emit("request");
    const invalid = protocol.cache && problemOf(prompt, protocol);
    if (invalid) model.invalid.push(invalid);
    const bill = protocol.cache && meter.read(protocol.cache, prompt, body);
    const reply = invalid ? fail(400, invalid) : await model.script(request);
    if (request.cancelled) return;
    if (reply.status) channel.refuse(reply, reply.body ?? protocol.error(reply));
    else {
      const usage = {
        input: 100,
        output: 10,
        cacheRead: 0,
        cacheWrite: 0,
        ...(!reply.usage && bill?.usage),
        ...reply.usage,
      };
      const calls = (reply.calls ?? []).map((one) => ({ ...one, id: `call_${process.pid}_${++callCount}` }));
      request.bill = bill?.commit();
      channel.begin();
      await protocol.write(channel.send, { ...reply, calls, usage, model: body.model });
      channel.end();
      model.tokens += usage.input + usage.cacheWrite + usage.output;
    }
    request.answeredAt = performance.now();
  }

  const server = createServer({ noDelay: true }, async (incoming, response) => {
    const bytes =
      incoming.headers["content-encoding"] === "zstd" ? incoming.pipe(zlib.createZstdDecompress()) : incoming;
    const body = await json(bytes).catch(() => undefined);
    const protocol = [completions, anthropic, responses, gemini].find(({ path }) => path.test(incoming.url));
    if (!body || !protocol) return response.destroy();
    await answer(protocol, { model: /models\/([^:]+)/.exec(incoming.url)?.[1], ...body }, incoming.headers, {
      onCancel: (cancel) => response.on("close", () => response.writableEnded || cancel()),
      refuse: ({ status, headers }, error) =>
        response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(error)),
      begin: () => response.writeHead(200, { "content-type": "text/event-stream" }),
      send: (data) => response.write(`${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`),
      end: () => response.end(protocol === completions ? "data: [DONE]\n\n" : ""),
    });
  });
  const sockets = new WebSocketServer({ server }).on("connection", (socket, { headers }) => {
    const send = (data) => socket.send(JSON.stringify(data));
    // A later request on a socket holds only what is new.
    let history = [];
    socket.on("message", (text) => {
      const body = JSON.parse(text);
      history = [...(body.previous_response_id ? history : []), ...body.input];
      answer({ ...responses, name: "codex" }, { ...body, input: history }, headers, {
        onCancel: (cancel) => socket.once("close", cancel),
        refuse: ({ status }, error) => send({ type: "error", status, ...error }),
        begin: () => socket.removeAllListeners("close"),
        send(data) {
          if (data.type === "response.output_item.done") history = [...history, data.item];
          send(data);
        },
        end() {},
      });
    });
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 1024 }), "listening");

  const model = {
    script,
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests: [],
    /** Why requests were answered with 400. */
    invalid: [],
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
      for (const socket of sockets.clients) socket.terminate();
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
