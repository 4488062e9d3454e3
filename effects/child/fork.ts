import { hash } from "node:crypto";
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import { contentText, type SimpleStreamOptions } from "@earendil-works/pi-ai";
import { LIMITS } from "../../reducers/limits.ts";
import { head } from "../../reducers/text.ts";
import type { CacheSharing } from "../providers/share-cache.ts";
import { shareCache } from "../providers/share-cache.ts";
import { requestFromParent, send } from "./channel.ts";
import type { Relayed } from "./models.ts";
import type { Launch } from "./protocol.ts";

/** Shapes the requests of a child that inherits a conversation, so that it and its siblings pay for that once. */
export class Fork {
  readonly #launch: Launch;
  #sharing: CacheSharing | undefined;
  #fills: string | undefined;

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  /** Pi puts the system prompt where the session began, behind the inherited messages. It belongs before them. */
  async beforeRequest(messages: AgentMessage[], stopped: AbortSignal): Promise<AgentMessage[]> {
    const { threadId, model, thinking, inherited } = this.#launch;
    const index = messages.findIndex(({ role }) => role === "system");
    const system = messages[index];
    if (index <= 0 || system?.role !== "system") return messages;

    // Each worktree has a folder of its own, which would set the prefixes apart.
    const { cwd, ...sections } = system.sections ?? {};
    const folder: AgentMessage[] = cwd ? [{ role: "user", content: cwd, timestamp: 0 }] : [];
    const own = [...folder, ...messages.slice(index + 1)];
    const isFirst = !own.some(
      (one) => one.role === "assistant" && one.stopReason !== "error" && one.stopReason !== "aborted",
    );
    const prefix = this.#sharing ? "" : JSON.stringify([model.id, thinking, sections, system.toolsAdded, inherited]);
    const key = this.#sharing?.key ?? `fork-${hash("sha1", prefix)}`;
    const ownText = isFirst && own[0]?.role === "user" ? head(contentText(own[0].content), 200) : undefined;
    this.#sharing = { key, ownText };
    const paysToWait = isFirst && prefix.length >= LIMITS.sharedPrefixChars && model.cost.cacheRead > 0;
    if (paysToWait && (await requestFromParent(threadId, { kind: "fillCache", key }, stopped))) this.#fills = key;
    return [{ ...system, sections }, ...messages.slice(0, index), ...own];
  }

  adapt(options: SimpleStreamOptions): SimpleStreamOptions & Relayed {
    const sharing = this.#sharing;
    return sharing ? { ...shareCache(options, sharing), sharing } : options;
  }

  responseBegan(): void {
    if (this.#fills) send({ type: "cacheFilled", key: this.#fills });
    this.#fills = undefined;
  }
}
