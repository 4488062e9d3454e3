import { randomUUID } from "node:crypto";
import { homedir } from "node:os";
import { Refusal } from "../../machines/decision.ts";
import type { NewThread } from "../../machines/thread/decide.ts";
import { LIMITS } from "../../reducers/limits.ts";
import { clip, formatDuration, nameList, oneLine } from "../../reducers/text.ts";
import { headOf } from "../files/git.ts";
import { isFolder, isInside, realPath, repositoryRoot, resolveUserPath } from "../os/paths.ts";
import { tickLimiter } from "../os/tick-limiter.ts";
import { modelKey } from "../pi/models.ts";
import { chooseRole } from "../roles/choose-role.ts";
import { discoverRoles, type Role } from "../roles/discover.ts";
import { isReadOnly } from "../roles/tool-names.ts";
import type { Uses } from "../session/session.ts";
import { chooseFallbacks, chooseModel } from "./choose-model.ts";
import { chooseTools, mcpReady } from "./choose-tools.ts";
import { confirmExpense } from "./confirm-expense.ts";
import { findSkill, loaderFor } from "./resources.ts";

/** One thread, as a call describes it. */
export interface SpawnItem {
  task?: string;
  agent?: string;
  name?: string;
  label?: string;
  system_prompt?: string;
  tools?: string[];
  cwd?: string;
  model?: string;
  thinking?: string;
  isolation?: string;
  context?: string;
  maxRuntimeMs?: number;
  turnBudget?: number;
}

export interface SpawnRequest {
  items: SpawnItem[];
  chained: boolean;
  agentScope?: string;
  /** The model's choices need the user's consent where the user's own do not. */
  byModel: boolean;
  signal?: AbortSignal;
}

const PLANS_PER_TICK = 16;

export const newId = (): string => randomUUID().slice(0, 8);

/** Only the user sets a writer's limits, since a model's guess would cut healthy work short. */
function chooseLimits(
  item: SpawnItem,
  { deadlineMs: userDeadlineMs, maxTurns }: { deadlineMs: number; maxTurns?: number },
  writes: boolean,
): { deadlineMs: number; maxTurns?: number; remarks: string[] } {
  if (!writes) {
    const fewest = item.turnBudget && maxTurns ? Math.min(item.turnBudget, maxTurns) : (item.turnBudget ?? maxTurns);
    return { deadlineMs: item.maxRuntimeMs ?? userDeadlineMs, maxTurns: fewest, remarks: [] };
  }
  const dropped = (["maxRuntimeMs", "turnBudget"] as const)
    .filter((key) => item[key])
    .map((key) => `${key} ${item[key]}`);
  const remark = `Dropped ${dropped.join(" and ")}: a writer's deadline is the user's, ${formatDuration(userDeadlineMs)}.`;
  return { deadlineMs: userDeadlineMs, maxTurns, remarks: dropped.length > 0 ? [remark] : [] };
}

async function planOne(
  session: Uses<"pi" | "ctx" | "settings" | "user">,
  roles: readonly Role[],
  item: SpawnItem,
  request: SpawnRequest,
): Promise<NewThread | Refusal> {
  const { ctx, settings } = session;
  const { task, name } = item;
  if (!task) return new Refusal("no_task", 'Each thread needs a task, as in {"agent":"scout","task":"Find where …"}.');
  if (name && (name.length > LIMITS.nameChars || /[\p{Cc}"]/u.test(name))) {
    return new Refusal("bad_name", `A name is one line of at most ${LIMITS.nameChars} characters, without quotes.`);
  }
  const cwd = realPath(resolveUserPath(ctx.cwd, item.cwd ?? "."));
  if (item.cwd && !isFolder(cwd))
    return new Refusal("bad_cwd", `${clip(cwd, 300)} is not a folder. Name one that exists, or leave out cwd.`);
  const role = item.agent ? await chooseRole(session, roles, item.agent) : undefined;
  if (role instanceof Refusal) return role;
  await mcpReady(session, item.tools ?? role?.tools ?? []);
  const toolChoice = chooseTools(session, role, item.tools);
  if (toolChoice instanceof Refusal) return toolChoice;
  const choice = await chooseModel(session, role, item);
  if (choice instanceof Refusal) return choice;
  if (request.byModel && (item.model || item.thinking)) {
    const configured = await chooseModel(session, role, {});
    const refusal = await confirmExpense(
      session,
      choice,
      configured instanceof Refusal ? undefined : configured,
      request.signal,
    );
    if (refusal) return refusal;
  }
  const writes = !toolChoice.tools.every(isReadOnly);
  const fallbacks = await chooseFallbacks(session, role, choice.model);
  const { remarks, ...limits } = chooseLimits(
    item,
    { deadlineMs: role?.timeoutMs ?? settings.threads.deadlineMs, maxTurns: role?.maxTurns },
    writes,
  );
  const skills = role?.skills?.length ? (await loaderFor(session, cwd)).getSkills().skills : [];
  const unknown = role?.skills?.filter((skill) => !findSkill(skills, skill)) ?? [];
  if (unknown.length > 0) remarks.push(`Without the skills ${nameList(unknown)}: they are not installed.`);
  const forks = item.context ? item.context === "fork" : role?.forks;
  const checkout = checkoutOf(realPath(ctx.cwd), cwd);
  const isolated = writes && (item.isolation === "worktree" || role?.worktree);
  if (!writes && !request.chained && item.isolation === "worktree") {
    remarks.push("A reader gets no worktree and cannot write. For changes, name a writer role or writing tools.");
  }
  return {
    threadId: newId(),
    task,
    name,
    label: oneLine((item.label ?? role?.name ?? "thread").replace(/[\p{Cc}"]/gu, " "), LIMITS.nameChars),
    remarks: [...toolChoice.remarks, ...choice.remarks, ...fallbacks.remarks, ...remarks],
    spec: {
      role: role?.name,
      prompt: [role?.prompt, item.system_prompt].filter(Boolean).join("\n\n"),
      tools: toolChoice.tools,
      access: writes ? "write" : "read",
      cwd,
      checkout,
      isOwnCheckout: checkout === checkoutOf(realPath(ctx.cwd), realPath(ctx.cwd)),
      model: modelKey(choice.model),
      inheritsModel: choice.isInherited || undefined,
      thinking: choice.thinking,
      fallbackModels: fallbacks.models,
      ...limits,
      skills: role?.skills,
      worktreeId: isolated ? newId() : undefined,
      forkedAt: forks ? (ctx.sessionManager.getLeafId() ?? undefined) : undefined,
    },
  };
}

/** Outside Git, the parent's folder and everything in it count as one checkout. */
const checkoutOf = (own: string, cwd: string): string => repositoryRoot(cwd) ?? (isInside(own, cwd) ? own : cwd);

async function checkWorktrees(threads: readonly NewThread[]): Promise<Refusal | undefined> {
  const checkouts = new Set(threads.flatMap(({ spec }) => (spec.worktreeId ? [spec.checkout] : [])));
  for (const checkout of checkouts) {
    const problem = !repositoryRoot(checkout)
      ? "is not a Git repository"
      : isInside(checkout, realPath(homedir()))
        ? "holds the whole home folder"
        : (await headOf(checkout))
          ? undefined
          : "has no commit yet";
    if (problem)
      return new Refusal("no_worktree", `${checkout} ${problem}, so it cannot have worktrees. Leave out isolation.`);
  }
  return undefined;
}

/** Links the steps. If any is isolated, all steps in that checkout share its worktree, so that each sees the work so far. */
function chain(threads: readonly NewThread[]): NewThread[] {
  return threads.map((thread, index) => {
    const isolated = threads.find(({ spec }) => spec.worktreeId && spec.checkout === thread.spec.checkout);
    return {
      ...thread,
      after: threads[index - 1]?.threadId,
      spec: { ...thread.spec, worktreeId: isolated?.spec.worktreeId },
    };
  });
}

/** Leaving out the user's role must not bring back the bundled one that it replaced. */
function inScope(roles: readonly Role[], scope: string | undefined): readonly Role[] {
  if (scope === "user") return roles.filter(({ source }) => source !== "project");
  if (scope !== "project") return roles;
  const users = roles
    .filter(({ source }) => source === "user" || source === "roleDirs")
    .map(({ name }) => name.toLowerCase());
  return roles.filter(({ source, name }) => source === "project" || !users.includes(name.toLowerCase()));
}

/** Resolves a spawn completely, or refuses all of it. Nothing is recorded or launched here. */
export async function planSpawn(
  session: Uses<"pi" | "ctx" | "settings" | "user">,
  request: SpawnRequest,
): Promise<NewThread[] | Refusal> {
  const { maxTasksPerCall } = session.settings.threads;
  if (request.items.length > maxTasksPerCall) {
    return new Refusal(
      "too_many_tasks",
      `${request.items.length} tasks exceed threads.maxTasksPerCall (${maxTasksPerCall}). Split the call.`,
    );
  }
  const roles = request.items.some(({ agent }) => agent) ? inScope(discoverRoles(session), request.agentScope) : [];
  const threads: NewThread[] = [];
  const admit = tickLimiter(PLANS_PER_TICK);
  for (const item of request.items) {
    await admit();
    const planned = await planOne(session, roles, item, request);
    if (planned instanceof Refusal) return planned;
    threads.push(planned);
  }
  return (await checkWorktrees(threads)) ?? (request.chained ? chain(threads) : threads);
}
