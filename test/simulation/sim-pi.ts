import { USAGE } from "./sim-services.ts";

const text = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

/**
 * Pi's agent loop and the part of its extension API that Weft's binding uses. It raises Pi's events in Pi's order,
 * and rests wherever the real one waits: while it prepares a run, for a response, for a slow tool, in a compaction.
 */
export class SimPi {
  /** What it rests at, and the way on. */
  resting = undefined;
  isRunning = false;
  isCompacting = false;
  #handlers = new Map();
  #tools = new Map();
  #activeTools = [];
  #steered = [];
  #abort = undefined;
  #calls = 0;

  constructor(session, { onRequest, onError }) {
    this.session = session;
    this.onRequest = onRequest;
    this.onError = onError;
    const abort = () => this.#abort;
    this.api = {
      on: (name, handler) => this.#handlers.set(name, [...(this.#handlers.get(name) ?? []), handler]),
      registerTool: (tool) => this.#tools.set(tool.name, tool),
      getActiveTools: () => this.#activeTools,
      setActiveTools: (names) => {
        this.#activeTools = names;
      },
      appendEntry: (...entry) => session.appendEntry(...entry),
      appendUsage: (record) => session.appendUsage(record),
      sendUserMessage: (content) => this.#send({ type: "message", message: { role: "user", content: text(content) } }),
      sendMessage: (message) => this.#send({ type: "custom_message", ...message }),
    };
    this.ctx = {
      hasUI: true,
      model: { provider: "p", id: "m" },
      sessionManager: session,
      isIdle: () => !this.isRunning && !this.isCompacting,
      abort: () => this.abort(),
      get signal() {
        return abort()?.signal;
      },
    };
  }

  get activeTools() {
    return this.#activeTools;
  }

  async emit(name, event = {}) {
    const results = [];
    for (const handler of this.#handlers.get(name) ?? []) results.push(await handler(event, this.ctx));
    return results.filter(Boolean);
  }

  async prompt() {
    if (this.isCompacting) return;
    await this.emit("input", { source: "interactive" });
    this.#send({ type: "message", message: { role: "user", content: text("Hello.") } });
  }

  /** A run that is still being prepared cannot be aborted. */
  abort() {
    if (!this.#abort) return;
    this.#steered = [];
    this.#abort.abort();
    this.goOn();
  }

  /** `response` is `{calls, slowSibling, thenCompact}`, `{error}`, or empty for a reply without calls. */
  goOn(response) {
    const { resting } = this;
    this.resting = undefined;
    resting?.resolve(response);
  }

  /** `/compact`. It aborts the run, and announces itself only afterwards. */
  async compact() {
    if (this.isCompacting || this.resting?.at === "preparing") return;
    this.isCompacting = true;
    this.abort();
    await this.#run;
    await this.emit("session_before_compact");
    await this.#rest("compacting");
    await this.#storeCompaction();
    this.isCompacting = false;
  }

  #run = undefined;

  #send(entry) {
    if (this.isRunning) this.#steered.push(entry);
    else this.#run = this.#runAgent(entry).catch(this.onError);
  }

  #rest(at) {
    if (this.#abort?.signal.aborted) return undefined;
    return new Promise((resolve) => {
      this.resting = { at, resolve };
    });
  }

  async #storeCompaction() {
    this.session.add({ type: "compaction" });
    await this.emit("session_compact", { willRetry: false });
  }

  async #boundary(name, event) {
    const [result] = await this.emit(name, { entries: [], ...event });
    for (const entry of result?.entries ?? []) this.session.add(entry);
    return result?.continue;
  }

  async #runAgent(trigger) {
    this.isRunning = true;
    await this.#rest("preparing");
    const ridingAlong = await this.emit("before_agent_start");
    const abort = new AbortController();
    this.#abort = abort;
    await this.emit("agent_start");
    for (const entry of [trigger, ...ridingAlong.map(({ message }) => ({ type: "custom_message", ...message }))])
      this.session.add(entry);
    for (;;) {
      const outcome = await this.#answer(abort.signal);
      if (abort.signal.aborted) break;
      if (this.#steered.length === 0 && !(await this.#boundary("agent_before_settle", { outcome }))) break;
      if (abort.signal.aborted) break;
      await this.emit("agent_start");
    }
    this.#abort = undefined;
    this.isRunning = false;
    await this.emit("agent_settled", { aborted: abort.signal.aborted });
  }

  /** Requests and tool calls, until the model stops. */
  async #answer(signal) {
    while (!signal.aborted) {
      for (const entry of this.#steered.splice(0)) this.session.add(entry);
      await this.emit("turn_start");
      this.onRequest();
      const { calls = [], error, slowSibling, thenCompact } = (await this.#rest("response")) ?? {};
      const content = calls.map((call) => ({ type: "toolCall", id: `call${++this.#calls}`, ...call }));
      const message = { role: "assistant", content, usage: USAGE, stopReason: error && "error", errorMessage: error };
      const outcome = signal.aborted ? "aborted" : error ? "error" : "completed";
      if (outcome === "completed") await this.emit("message_end", { message });
      if (outcome === "completed") this.session.add({ type: "message", message });
      const toolResults = await Promise.all(content.map((call) => this.#execute(call, signal)));
      // Results are stored together, when the slowest tool has returned.
      if (slowSibling) await this.#rest("tool");
      for (const result of toolResults) this.session.add({ type: "message", message: result });
      await this.#boundary("turn_end", { message, toolResults, outcome });
      if (toolResults.every(({ terminate }) => terminate)) return outcome;
      if (thenCompact && !signal.aborted) await this.#storeCompaction();
    }
    return "aborted";
  }

  async #execute({ id, name, arguments: input }, signal) {
    const [blocked] = await this.emit("tool_call", { toolName: name, input });
    const result = blocked
      ? { content: text(blocked.reason), isError: true, terminate: blocked.terminate }
      : await this.#tools.get(name).execute(id, input, signal);
    const message = { role: "toolResult", toolCallId: id, toolName: name, ...result };
    await this.emit("tool_execution_end", { toolName: name, result: message });
    return message;
  }
}
