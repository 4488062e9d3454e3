import { readFile } from "node:fs/promises";
import { relative } from "node:path";
import {
  DefaultResourceLoader,
  type ResourceLoader,
  SettingsManager,
  type Skill,
  stripFrontmatter,
} from "@earendil-works/pi-coding-agent";
import type { Thread } from "../../machines/state.ts";
import { quoted } from "../../reducers/text.ts";
import type { Resources } from "../child/protocol.ts";
import { approvedGuidance } from "../context/guidance.ts";
import { isTrusted } from "../host-pool/host-config.ts";
import { agentDir, realPath, resolveUserPath } from "../os/paths.ts";
import { commandLine } from "../pi/command-line.ts";
import { liveSession } from "../pi/live-session.ts";
import type { Uses } from "../session/session.ts";
import { oncePerSession } from "../session/session.ts";
import { childPrompt } from "./child-context.ts";

const loadersOf = oncePerSession(() => new Map<string, Promise<ResourceLoader>>());

/** What Pi would load in another folder, with the choices of its command line. */
async function loadElsewhere(cwd: string, projectTrusted: boolean): Promise<ResourceLoader> {
  const { noSkills, skills, noContextFiles, systemPrompt, appendSystemPrompt } = commandLine();
  const loader = new DefaultResourceLoader({
    cwd,
    agentDir: agentDir(),
    settingsManager: SettingsManager.create(cwd, agentDir(), { projectTrusted }),
    ...{ noExtensions: true, noPromptTemplates: true, noThemes: true },
    ...{ noSkills, noContextFiles, systemPrompt, appendSystemPrompt },
    additionalSkillPaths: skills?.map((path) => resolveUserPath(process.cwd(), path)),
  });
  await loader.reload();
  return loader;
}

export async function loaderFor(session: Uses<"pi" | "ctx">, project: string): Promise<ResourceLoader> {
  const own = project === realPath(session.ctx.cwd) ? liveSession(session.pi)?.resourceLoader : undefined;
  const loaders = loadersOf(session);
  const loader = own ?? loaders.get(project) ?? loadElsewhere(project, isTrusted(session, project));
  if (!own) loaders.set(project, Promise.resolve(loader));
  return loader;
}

export const findSkill = (skills: readonly Skill[], name: string): Skill | undefined =>
  skills.find((skill) => skill.name.toLowerCase() === name.toLowerCase());

const skillText = async ({ name, baseDir, filePath }: Skill): Promise<string> =>
  `The skill ${name} applies to your task. Its paths are relative to ${baseDir}.\n${quoted("skill", stripFrontmatter(await readFile(filePath, "utf8")).trim())}`;

/** The makings of a thread's system prompt. A role that names skills gets those, in full, and no others. */
export async function resourcesFor(session: Uses<"pi" | "ctx" | "user">, thread: Thread): Promise<Resources> {
  const { cwd, worktreeId, skills: named } = thread.spec;
  const [loader, guidance] = await Promise.all([loaderFor(session, cwd), approvedGuidance(session)]);
  const { skills } = loader.getSkills();
  // From the project, since a worktree lacks what Git ignores. Their paths must not lead its child there.
  const contextFiles = loader
    .getAgentsFiles()
    .agentsFiles.map((file) => (worktreeId ? { ...file, path: relative(cwd, file.path) } : file));
  const given = await Promise.all((named ?? []).flatMap((name) => findSkill(skills, name) ?? []).map(skillText));
  return {
    skills: named ? [] : skills,
    contextFiles: [...contextFiles, ...(guidance ? [guidance] : [])],
    systemPrompt: loader.getSystemPrompt(),
    appended: [...loader.getAppendSystemPrompt(), childPrompt(thread), ...given],
  };
}
