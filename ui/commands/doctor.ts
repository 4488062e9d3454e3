import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { formatSize, VERSION } from "@earendil-works/pi-coding-agent";
import { guidanceSubject, readGuidance } from "../../effects/context/guidance.ts";
import { describeHook, hooksSubject } from "../../effects/hooks/approved.ts";
import { findHookFiles } from "../../effects/hooks/hook-file.ts";
import { parseHooks } from "../../effects/hooks/parse-hooks.ts";
import { agentDir } from "../../effects/os/paths.ts";
import { checkInternals } from "../../effects/pi/internals.ts";
import { modelKey } from "../../effects/pi/models.ts";
import { effectiveRoles, overrideOf, trustSubject } from "../../effects/roles/choose-role.ts";
import { discoverRoles, type Role } from "../../effects/roles/discover.ts";
import { isReadOnly } from "../../effects/roles/tool-names.ts";
import type { Uses } from "../../effects/session/session.ts";
import { offersThreads } from "../../effects/session/session.ts";
import { trustOf } from "../../effects/session/trust.ts";
import { readPiSettings } from "../../effects/settings/pi-settings.ts";
import { chooseFallbacks, chooseModel } from "../../effects/threads/choose-model.ts";
import { chooseTools, mcpReady } from "../../effects/threads/choose-tools.ts";
import { storeSizes } from "../../effects/worktrees/prune.ts";
import { Refusal } from "../../machines/decision.ts";
import { clip, formatDuration, indented, nameList } from "../../reducers/text.ts";
import type { CommandContext } from "./handler.ts";

async function roleLines(session: Uses<"pi" | "ctx" | "settings">, role: Role): Promise<string[]> {
  const override = overrideOf(session, role.name);
  const origin = (key: "tools" | "model" | "timeoutMs", otherwise: string): string =>
    override?.[key] !== undefined ? "threads.roles" : role[key] !== undefined ? "role file" : otherwise;
  const where = role.source === "bundled" ? "bundled" : `${role.source}, ${role.path}`;
  const trust = role.source === "project" ? `, ${trustOf(session, trustSubject(role))}` : "";
  const title = `${role.name} (${where}${trust})`;
  if (role.broken) return [`✗ ${title}: ${role.broken}`];
  if (!role.enabled) return [`■ ${title}: turned off`];
  await mcpReady(session, role.tools ?? []);
  const tools = chooseTools(session, role, undefined);
  const choice = await chooseModel(session, role, {});
  if (tools instanceof Refusal || choice instanceof Refusal) {
    return [`✗ ${title}`, ...[tools, choice].flatMap((one) => (one instanceof Refusal ? [`    ${one.message}`] : []))];
  }
  const fallbacks = await chooseFallbacks(session, role, choice.model);
  const writes = !tools.tools.every(isReadOnly);
  const deadline = formatDuration(role.timeoutMs ?? session.settings.threads.deadlineMs);
  const details = [
    `${modelKey(choice.model)} (${origin("model", choice.source)}), thinking ${choice.thinking}, deadline ${deadline} (${origin("timeoutMs", "threads.deadlineMs")})`,
    `tools (${origin("tools", "default")}): ${tools.tools.join(", ") || "none"}`,
    ...(fallbacks.models.length > 0 ? [`falls back to ${fallbacks.models.join(", ")}`] : []),
    ...tools.remarks,
    ...choice.remarks,
    ...fallbacks.remarks,
  ];
  return [
    `✓ ${title}: ${writes ? "writer" : "reader"}${role.worktree && writes ? " in a worktree" : ""}`,
    ...details.map((line) => `    ${line}`),
  ];
}

/** Each key once, however many roles have it. */
function ignoredKeyLines(roles: readonly Role[]): string[] {
  const uses = roles.flatMap(({ name, ignoredKeys }) => ignoredKeys.map((key) => ({ key, name })));
  return [...Map.groupBy(uses, ({ key }) => key)].map(
    ([key, users]) =>
      `· The key ${clip(key, 60)} is ignored, in ${nameList(
        users.map(({ name }) => name),
        users.length,
        3,
      )}`,
  );
}

function projectLines(session: Uses<"pi" | "ctx" | "settings">): { hooks: string[]; guidance: string[] } {
  const guidance = readGuidance(session.ctx.cwd);
  const wrong = (problem: string): string => `✗ ${problem}`;
  return {
    hooks: findHookFiles(session.ctx.cwd).flatMap((file) => {
      const { list, problems } = parseHooks(file);
      const trust = file.isUsers ? "for every project" : trustOf(session, hooksSubject(file, list));
      return [`${file.path} (${trust})`, ...list.map(describeHook), ...problems.map(wrong)];
    }),
    guidance: guidance
      ? [`${guidance.path} (${trustOf(session, guidanceSubject(guidance))})`, ...guidance.problems.map(wrong)]
      : [],
  };
}

function internalLine({ purpose, works }: { purpose: string; works: boolean | undefined }): string {
  if (works === undefined) return `· ${purpose}: not used in this mode`;
  return works ? `✓ ${purpose}` : `✗ ${purpose}: does not work on this Pi`;
}

/** Pi's `grep` and `find` need these, and a reader has no shell to do without. */
function missingPrograms(): string[] {
  const folders = [join(agentDir(), "bin"), ...(process.env.PATH ?? "").split(delimiter)];
  const isThere = (name: string): boolean =>
    folders.some((folder) => ["", ".exe"].some((end) => existsSync(join(folder, name + end))));
  return Object.entries({ grep: ["rg"], find: ["fd", "fdfind"] }).flatMap(([tool, names]) =>
    names.some(isThere)
      ? []
      : [`■ ${names[0]} is not installed, so ${tool} fails in threads unless Pi can download it.`],
  );
}

/** Everything that Weft has resolved, and where it came from. It asks nothing and starts nothing. */
export async function doctorText({ session, loader }: CommandContext): Promise<string> {
  const { threads, problems } = session.settings;
  const found = discoverRoles(session);
  const roles = effectiveRoles(session, found);
  const unused = found.filter((role) => role.source !== "bundled" && !roles.some(({ path }) => path === role.path));
  const strays = Object.keys(threads.roles).filter(
    (name) => !found.some((role) => role.name.toLowerCase() === name.toLowerCase()),
  );
  const wrong = new Set([
    ...problems,
    ...readPiSettings(session).unreadable,
    ...strays.map((name) => `Setting weft.threads.roles.${name} names no role.`),
  ]);
  const { hooks, guidance } = projectLines(session);
  const sections: Array<[string, string[]]> = [
    [
      `Weft on Pi ${VERSION}`,
      [
        offersThreads(session.settings)
          ? `Thread tool: ${loader.threadTool} (delegation: ${threads.delegation})`
          : "Thread tool: off",
        `At most ${threads.maxConcurrency} threads at once; models: ${threads.allowedModels?.join(", ") ?? "all"}`,
        `Your extensions' guards and provider hooks ${threads.inheritGuards ? "apply" : "do not apply"} to threads.`,
        "A call's maxRuntimeMs and turnBudget apply to readers only; a writer's deadline is the one below.",
        ...missingPrograms(),
        ...(loader.runtime?.store.readOnly ? [`✗ ${loader.runtime.store.readOnly}`] : []),
      ],
    ],
    ["Settings", wrong.size > 0 ? [...wrong].map((problem) => `✗ ${problem}`) : ["✓ No problems"]],
    [
      "Roles",
      [
        ...(await Promise.all(roles.map((role) => roleLines(session, role)))).flat(),
        ...ignoredKeyLines(roles),
        ...unused.map(
          ({ path, broken }) => `■ ${path}: ${broken ?? "replaced by another role of its name, or not trusted"}`,
        ),
      ],
    ],
    ["Stores of files", (await storeSizes()).map(({ folder, bytes }) => `${folder}: ${formatSize(bytes)}`)],
    ["Hooks", hooks],
    ["Personal guidance", guidance],
    ["What Weft needs beyond Pi's documented interface", checkInternals(session.pi, session.ctx).map(internalLine)],
  ];
  return sections.map(([title, lines]) => `${title}\n${indented(lines.join("\n") || "None")}`).join("\n\n");
}
