export const WEB_TOOLS = ["web_search", "fetch_content", "get_search_content", "source_check"];
export const READER_TOOLS = ["read", "grep", "find", "ls", "git_read"];
export const BUILT_IN_TOOLS = ["read", "grep", "find", "ls", "bash", "edit", "write"];
export const SHELL_TOOLS = ["bash", "powershell"];
export const ASK_PARENT = "ask_parent";
export const VERDICT = "verdict";

const READ_ONLY = new Set([...READER_TOOLS, ...WEB_TOOLS, ASK_PARENT]);

/** By name alone: a tool's own claim to be read-only is unverified. */
export const isReadOnly = (tool: string): boolean => READ_ONLY.has(tool);

/** Other products' names, in lower case. */
const ALIASES = new Map([
  ...BUILT_IN_TOOLS.map((tool) => [tool, tool] as const),
  ["powershell", "powershell"],
  ["glob", "find"],
  ["shell", "bash"],
  ["run_shell_command", "bash"],
  ["write_file", "write"],
  ["edit_file", "edit"],
  ["read_file", "read"],
  ["multiedit", "edit"],
  ["websearch", "web_search"],
  ["webfetch", "fetch_content"],
]);

/** Tools that mean nothing in a child: delegation, goals, and other products' plumbing. */
const FOREIGN = new Set(
  "agent task todowrite todoread notebookedit notebookread bashoutput killshell killbash skill slashcommand enterplanmode exitplanmode askuserquestion taskcreate taskget tasklist taskupdate taskoutput taskstop sendmessage toolsearch lsp listmcpresourcestool readmcpresourcetool contact_supervisor intercom subagent weft_subagent goal_update".split(
    " ",
  ),
);

const isScoped = (name: string): boolean => name.includes("(");

/** Pi's name for a tool, without any scope such as `(git diff *)`. */
export function canonicalTool(name: string): string {
  const bare = name.replace(/\(.*/s, "").trim();
  return ALIASES.get(bare.toLowerCase()) ?? bare;
}

/** A tool's name, and those that other products have for it. */
export const namesOf = (tool: string): string[] => [
  tool,
  ...[...ALIASES].flatMap(([alias, own]) => (own === tool ? [alias] : [])),
];

/** Splits a list as people write it: by commas, spaces or lines, with or without brackets and quotes. */
export const splitNames = (text: string): string[] =>
  text.match(/[^\s,;[\]"'()]+(?:\s*\([^)]*\)?)?/g)?.filter((name) => name !== "-") ?? [];

/** Translates a list of tools. What cannot be kept as it was meant is dropped, with a remark. */
export function translateTools(names: readonly string[]): { tools: string[]; remarks: string[] } {
  const remarks: string[] = [];
  const tools = names.flatMap((name) => {
    const tool = canonicalTool(name);
    if (FOREIGN.has(tool.toLowerCase())) remarks.push(`${name} is dropped: threads have no such tool.`);
    else if (isScoped(name)) remarks.push(`${name} is dropped: Weft cannot limit a tool to some uses.`);
    else if (tool !== ASK_PARENT) return [tool];
    return [];
  });
  return { tools: [...new Set(tools)], remarks };
}

export const isMcp = (tool: string): boolean => tool.startsWith("mcp__");

/** Pi writes `_` for every other sign in the name of an MCP server or tool. */
const plain = (name: string): string => name.replace(/\W/g, "_");

/** The tools that a name in a list stands for. `*` is any text, and `mcp__docs` is all of a server's tools. */
export function toolsNamed(written: string, known: readonly string[]): string[] {
  if (!isMcp(written) && known.includes(written)) return [written];
  const glob = written
    .split(/\.?\*+/)
    .map(plain)
    .join(".*");
  const pattern = new RegExp(`^${glob}${isMcp(written) ? "(__.+)?" : ""}$`, "i");
  return /\w/.test(written) ? known.filter((name) => pattern.test(plain(name))) : [];
}

const HASHED_STEM_CHARS = 55;

/** Pi cuts a long or ambiguous MCP name and adds a hash. Several tools may fit, so this is only for taking tools away. */
export const hashedTools = (written: string, known: readonly string[]): string[] =>
  known.filter((name) => /^(mcp__.*)_[\da-f]{8}$/.exec(name)?.[1] === plain(written).slice(0, HASHED_STEM_CHARS));
