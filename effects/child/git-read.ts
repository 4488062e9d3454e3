import { DEFAULT_MAX_BYTES, defineTool, truncateHead } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { git } from "../files/git.ts";

/** A repository's configuration can name programs for Git to run. These turn that off. */
const NO_PROGRAMS = ["--no-pager", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"];
const PLAIN_TEXT = ["color.ui", "color.diff", "color.status", "core.quotePath"].flatMap((key) => [
  "-c",
  `${key}=false`,
]);
const PLAIN_DIFF = ["--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"];

const COMMANDS = {
  status: ["status", "--short", "--branch", "--ignore-submodules=dirty"],
  diff: ["diff", ...PLAIN_DIFF],
  log: ["log", "--max-count=50", "--date=short", "--format=%h %ad %an %s"],
  show: ["show", "--format=medium", ...PLAIN_DIFF],
  blame: ["blame", "--no-textconv"],
};

/** Git runs a clean filter on every changed file that it compares, so each configured one is blanked. */
async function withoutFilters(cwd: string): Promise<Record<string, string>> {
  const found = await git(
    cwd,
    ["config", "--name-only", "--get-regexp", "^filter\\..*\\.(clean|smudge|process|required)$"],
    {
      accept: [1],
    },
  );
  const keys = found.split("\n").filter(Boolean);
  // After whatever the environment sets already, such as `safe.directory`.
  const first = Number(process.env.GIT_CONFIG_COUNT) || 0;
  return Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(first + keys.length)],
    ...keys.flatMap((key, index) => [
      [`GIT_CONFIG_KEY_${first + index}`, key],
      [`GIT_CONFIG_VALUE_${first + index}`, ""],
    ]),
  ]);
}

/** Git for readers. The model chooses a command, a revision and a path, and never an option. */
export const gitReadTool = defineTool({
  name: "git_read",
  label: "git",
  description: "Read Git state and history.",
  parameters: Type.Object({
    command: Type.Enum(["status", "diff", "log", "show", "blame"], { type: "string" }),
    revision: Type.Optional(
      Type.String({ description: "Such as HEAD (staged and unstaged), main..HEAD or HEAD:file" }),
    ),
    path: Type.Optional(Type.String()),
    stat: Type.Optional(Type.Boolean({ description: "File names and counts only" })),
  }),
  async execute(_id, { command, revision, path, stat }, signal, _update, { cwd }) {
    if (revision?.startsWith("-"))
      throw new Error(`"${revision}" is an option, not a revision. git_read takes no options.`);
    const args = [
      ...NO_PROGRAMS,
      ...PLAIN_TEXT,
      ...COMMANDS[command],
      ...(stat && command !== "status" && command !== "blame" ? ["--stat"] : []),
      ...(revision && command !== "status" ? [revision] : []),
      "--",
      ...(path ? [path] : []),
    ];
    const env = { ...(await withoutFilters(cwd)), GIT_NO_LAZY_FETCH: "1" };
    const { content, truncated } = truncateHead(await git(cwd, args, { env, signal, maxBytes: 2 * DEFAULT_MAX_BYTES }));
    const text = truncated ? `${content}\n[Cut. Name a path, or set stat.]` : content || "(nothing)";
    return { content: [{ type: "text", text }], details: undefined };
  },
});
