import type { Api, Model } from "@earendil-works/pi-ai";
import { getAgentDir, ProjectTrustStore } from "@earendil-works/pi-coding-agent";
import type { Setting } from "../host/protocol.ts";
import { realPath } from "../paths.ts";
import type { Session } from "../session.ts";

/** What a host must know to run a child of this session in `project` on `model`. */
export function settingFor({ pi, ctx }: Session, project: string, model: Model<Api>): Setting {
  const registry = ctx.modelRegistry;
  const relay =
    model.api === "pi-virtual" ||
    registry.getRegisteredProviderIds().includes(model.provider) ||
    registry.getProviderAuthStatus(model.provider).source === "runtime";
  // The parent's decision covers its own folder only.
  const isOwn = project === realPath(ctx.cwd);
  const trusted = ctx.isProjectTrusted() && (isOwn || new ProjectTrustStore(getAgentDir()).get(project) === true);
  return { project, trusted, model, relay, piSettings: pi.getSettings() };
}
