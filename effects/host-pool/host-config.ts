import type { Api, Model } from "@earendil-works/pi-ai";
import { getAgentDir, ProjectTrustStore } from "@earendil-works/pi-coding-agent";
import type { HostConfig } from "../child/protocol.ts";
import { realPath } from "../os/paths.ts";
import { isVirtualModel } from "../pi/models.ts";
import type { Uses } from "../session/session.ts";

/** What a host must know to run a child of this session in `project` on `model`. */
export function hostConfigFor({ pi, ctx }: Uses<"pi" | "ctx">, project: string, model: Model<Api>): HostConfig {
  const registry = ctx.modelRegistry;
  const relay =
    isVirtualModel(model) ||
    registry.getRegisteredProviderIds().includes(model.provider) ||
    registry.getProviderAuthStatus(model.provider).source === "runtime";
  // The parent's decision covers its own folder only.
  const isOwn = project === realPath(ctx.cwd);
  const trusted = ctx.isProjectTrusted() && (isOwn || new ProjectTrustStore(getAgentDir()).get(project) === true);
  return { project, trusted, model, relay, piSettings: pi.getSettings() };
}
