import type { Api, Model } from "@earendil-works/pi-ai";
import { ProjectTrustStore } from "@earendil-works/pi-coding-agent";
import type { HostConfig } from "../child/protocol.ts";
import { agentDir, realPath } from "../os/paths.ts";
import { isVirtualModel } from "../pi/models.ts";
import type { Uses } from "../session/session.ts";

/** What a host must know to run a child of this session in `project` on `model`. */
export function hostConfigFor({ pi, ctx }: Uses<"pi" | "ctx">, project: string, model: Model<Api>): HostConfig {
  const registry = ctx.modelRegistry;
  const relay =
    isVirtualModel(model) ||
    registry.getRegisteredProviderIds().includes(model.provider) ||
    registry.getProviderAuthStatus(model.provider).source === "runtime";
  return { trusted: isTrusted({ ctx }, project), model, relay, piSettings: pi.getSettings() };
}

/** The parent's decision covers its own folder only. */
export const isTrusted = ({ ctx }: Uses<"ctx">, project: string): boolean =>
  ctx.isProjectTrusted() && (project === realPath(ctx.cwd) || new ProjectTrustStore(agentDir()).get(project) === true);
