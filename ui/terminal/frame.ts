import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import type { Store } from "../../effects/log/store.ts";
import { isInside, repositoryRoot } from "../../effects/os/paths.ts";
import type { Uses } from "../../effects/session/session.ts";
import { checklistOf } from "../../reducers/goal/checklist.ts";
import { formatDuration } from "../../reducers/text.ts";
import { type FooterData, footerLines } from "../views/footer.ts";
import { goalLook } from "../views/goal-look.ts";
import { headerLines } from "../views/header.ts";
import { cachedView, view } from "../views/lines.ts";
import { UsageTotals } from "./usage-totals.ts";

const TIPS = [
  "/goal <objective> keeps going until it is done.",
  '/goal --verify "npm test" ends only on green.',
  "/goal --max-cost 5 caps a night's spending.",
  "/subagents shows the goal and every thread, live.",
  "/weft log tells you what happened overnight.",
  "/init writes an AGENTS.md for this project.",
  "Shift+Enter starts a new line.",
];

const shortFolder = (cwd: string): string => (isInside(homedir(), cwd) ? join("~", relative(homedir(), cwd)) : cwd);

/** Pi tells the branch to footers only, and the header must do without one. */
function branchAt(cwd: string): string | undefined {
  const root = repositoryRoot(cwd);
  const read = (...parts: string[]): string => {
    try {
      return readFileSync(resolve(root ?? cwd, ...parts), "utf8");
    } catch {
      return "";
    }
  };
  const gitFolder = /^gitdir: (.*)/.exec(read(".git"))?.[1] ?? ".git";
  return /^ref: refs\/heads\/(?!\.invalid)(.*)/.exec(read(gitFolder, "HEAD"))?.[1];
}

export function showHeader({ pi, ctx }: Uses<"pi" | "ctx">): void {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")) as {
    version: string;
  };
  // From the session's id, so that a reload keeps it.
  const tip = TIPS[Number.parseInt(ctx.sessionManager.getSessionId().slice(-4), 36) % TIPS.length] ?? "";
  const data = { version, tip, folder: shortFolder(ctx.cwd), branch: branchAt(ctx.cwd) };
  let { model } = ctx;
  ctx.ui.setHeader((tui, theme) => {
    // In regular mode, a change up in the scrollback would force a full redraw.
    if (tui.mode === "fullscreen")
      pi.on("model_select", (event) => {
        model = event.model;
      });
    const named = (): { model: string; provider: string } => ({
      model: model?.name ?? "no model",
      provider: model?.provider ?? "",
    });
    return cachedView(
      (width) => headerLines({ ...data, ...named() }, theme, width),
      () => [model],
    );
  });
}

function goalBadge(store: Store | undefined): FooterData["goal"] {
  const goal = store?.state.goal;
  if (!store || !goal) return undefined;
  const { color, word } = goalLook(goal);
  if (goal.status !== "active") return { text: `goal ${word}`, color };
  if (goal.retryAt) return { text: `goal retries in ${formatDuration(goal.retryAt - Date.now())}`, color };
  const checklist = checklistOf(goal.notes);
  const count = checklist ? ` ${checklist.done}/${checklist.total}` : "";
  const phase = goal.phase === "working" ? "" : ` ${word}`;
  return { text: `goal${phase}${count} ${formatDuration(store.spend().timeMs)}`, color };
}

export function showFooter(
  { pi, ctx, lifetime }: Uses<"pi" | "ctx" | "lifetime">,
  store: () => Store | undefined,
): void {
  const totals = new UsageTotals(ctx.sessionManager);
  const folder = shortFolder(ctx.cwd);
  const startedAt = Date.now();
  ctx.ui.setFooter((tui, theme, footer) => {
    const data = (): FooterData => ({
      model: ctx.model?.name ?? "no model",
      provider: ctx.model?.provider ?? "",
      thinking: ctx.model?.reasoning ? pi.getThinkingLevel() : undefined,
      context: { windowTokens: ctx.model?.contextWindow ?? 0, usedTokens: totals.update() },
      goal: goalBadge(store()),
      branch: footer.getGitBranch() ?? undefined,
      elapsedMs: Date.now() - startedAt,
      cost: totals.cost,
      folder,
      statuses: [...footer.getExtensionStatuses().values()],
    });
    const dispose = footer.onBranchChange(() => tui.requestRender());
    // Pi may draw one more frame after the session has ended.
    return { ...view((width) => (lifetime.ended ? [] : footerLines(data(), theme, width))), dispose };
  });
}
