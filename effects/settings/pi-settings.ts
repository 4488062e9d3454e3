import { type ExtensionContext, SettingsManager } from "@earendil-works/pi-coding-agent";
import type { Policy } from "../../machines/decision.ts";
import { agentDir } from "../os/paths.ts";

/** Pi's retry settings with their defaults, and the settings files that it could not read and took as empty. */
export function readPiSettings({ ctx }: { ctx: ExtensionContext }): { retry: Policy["retry"]; unreadable: string[] } {
  const manager = SettingsManager.create(ctx.cwd, agentDir(), { projectTrusted: ctx.isProjectTrusted() });
  const { enabled, maxRetries, baseDelayMs } = manager.getRetrySettings();
  return {
    retry: { maxRetries: enabled ? maxRetries : 0, baseDelayMs },
    unreadable: manager
      .drainErrors()
      .map(({ scope, error }) => `The ${scope} settings.json is unreadable: ${error.message}.`),
  };
}
