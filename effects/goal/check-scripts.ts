// Follows a check's command to the scripts that it runs, through package scripts, Make and shell scripts.
import { posix } from "node:path";
import picomatch from "picomatch";
import { commandsOf } from "./shell-commands.ts";

/** The files at the goal's start, by their paths from the checkout's root. */
interface Tree {
  paths: readonly string[];
  read(path: string): Promise<string | undefined>;
}

interface Found {
  files: Set<string>;
  /** The names of the programs that it calls. */
  programs: string[];
  /** Make's goals. A file of such a name would pass for the finished goal. */
  targets: Set<string>;
}

const MAX_STEPS = 300;
/** Words that may stand before the program: assignments, keywords, wrappers, and their options and durations. */
const PRELUDE =
  /^(\w+=.*|-.*|[\d.]+[smh]?|[!{]|if|then|else|elif|while|until|do|env|time|timeout|exec|nice|command|sudo|npx|bunx|uv|uvx|poetry|pipenv|pdm|bundle|run|cross-env|xvfb-run|c8|nyc)$/;
const SHELL = /^((ba|z|da|k)?sh|source|\.)$/;
const INTERPRETER = /^(node|tsx|ts-node|deno|bun|python[\d.]*|py|ruby|perl|php|lua|pwsh|Rscript|coverage|go)$/;
/** These run every file that they are given. */
const TEST_RUNNER = /^(pytest|mocha|jest|vitest|ava|tap|tape|bats|rspec|prove|phpunit|unittest)$/;
const TASK_RUNNER = /^(npm|pnpm|yarn|bun|run-[sp]|npm-run-all|concurrently|turbo|nx|lerna)$/;
/** These are told what to check by the file that `--config` names. */
const CHECKER =
  /^(eslint|stylelint|playwright|cypress|jest|vitest|pytest|phpunit|rubocop|pylint|mypy|ruff|flake8|golangci-lint|pre-commit)$/;
/** What follows these is text or files, even if it looks like a command. */
const RUNS_NOTHING =
  /^(echo|printf|test|\[+|[ef]?grep|rg|git|which|type|cat|cp|mv|rm|ln|chmod|shellcheck|shfmt|for|case)$/;
const IN_WORKSPACES = /^(-r|-ws?|--recursive|--workspaces?|--filter|-F|workspaces?|turbo|nx|lerna)(=|$)/;
const ONLY_READS = /^(--check|-n|py_compile|compileall|build|vet|fmt|lint|check)$/;
const OWN_FOLDER = /\$\(dirname "?\$\{?(0|BASH_SOURCE)[^)]*\)/g;

const optionValue = (args: readonly string[], option: RegExp): string | undefined =>
  args
    .flatMap((arg) => /^(--[\w-]+)=(.*)/s.exec(arg)?.slice(1) ?? [arg])
    .find((_word, index, words) => option.test(words[index - 1] ?? ""));

const runsOthers = (name: string): boolean =>
  [SHELL, INTERPRETER, TEST_RUNNER, TASK_RUNNER, /^(g?make|just)$/].some((kind) => kind.test(name));

/** The recipes that these goals need. Variables are filled in as far as they are plain. */
function recipesOf(makefile: string, goals: readonly string[]): string {
  const text = makefile.replace(/\\\r?\n/g, " ");
  const variables = new Map([...text.matchAll(/^(\w+)\s*[:?]*=\s*(.*)/gm)].map(([, name, value]) => [name, value]));
  const fill = (part: string): string =>
    part.replace(/\$[({](\w+)[)}]/g, (_all, name) => variables.get(name) ?? (name === "MAKE" ? "make" : ""));
  // A justfile indents with spaces.
  const filled = fill(fill(fill(text))).replace(/^ +/gm, "\t");
  const rules = [...filled.matchAll(/^([^\s#:=][^:=\n]*):(?!=)(.*)((?:\r?\n(?:\t.*|#.*|(?=\r?\n)))*)/gm)].map(
    ([, targets = "", needs = "", recipe = ""]) => ({ targets: targets.trim().split(/\s+/), needs, recipe }),
  );
  const wanted = new Set(goals.length > 0 ? goals : rules.find(({ targets }) => !targets[0]?.startsWith("."))?.targets);
  const lines: string[] = [];
  for (const goal of wanted) {
    for (const { needs, recipe } of rules.filter(({ targets }) => targets.includes(goal))) {
      const [names = "", ...inline] = needs.split(";");
      for (const need of names.split(/\s+/)) wanted.add(need);
      lines.push(...[inline.join(";"), ...recipe.split("\n")].map((line) => `(${line.replace(/^[\s@+-]+/, "")})`));
    }
  }
  return lines.join("\n");
}

/** What `command` runs, when started in the folder `start`. */
export async function scriptsRunBy(command: string, start: string, tree: Tree): Promise<Found> {
  const known = new Set(tree.paths);
  const texts = new Map<string, Promise<string | undefined>>();
  const read = (path: string): Promise<string | undefined> | undefined => {
    if (known.has(path) && !texts.has(path)) texts.set(path, tree.read(path));
    return texts.get(path);
  };
  const matching = (glob: string): string[] => {
    const matches = picomatch(glob, { dot: true });
    return tree.paths.filter((path) => matches(path)).slice(0, MAX_STEPS);
  };
  const targets = new Set<string>();
  const files = new Set<string>();
  const programs = new Set<string>();
  const followed = new Set<string>();

  async function follow(script: string, cwd: string, own = cwd): Promise<void> {
    if (followed.has(`${cwd}\n${script}`) || followed.size >= MAX_STEPS) return;
    followed.add(`${cwd}\n${script}`);
    // A `cd` may have been in a subshell, and a variable may hold the script's own folder, so each of these may be meant.
    const folders = new Set([cwd, own]);
    for (const words of commandsOf(script)) {
      const first = Math.max(
        0,
        words.findIndex((word) => !PRELUDE.test(word)),
      );
      // After an option, that word may be its value.
      for (const index of /^-[^=]*$/.test(words[first - 1] ?? "") ? [first, first + 1] : [first]) {
        const [program, ...args] = words.slice(index);
        for (const folder of [...folders].slice(-8)) {
          if (program === "cd" || program === "pushd") folders.add(posix.join(folder, args[0] ?? "."));
          else if (program) await call(program, args, folder);
        }
      }
    }
  }

  async function runFile(name: string, cwd: string, isShell = false): Promise<void> {
    const written = posix.join(cwd, name.replace(/::.*/, ""));
    for (const path of /[*?]/.test(name) ? matching(written) : [written]) {
      const text = await read(path);
      if (text === undefined) continue;
      const isNew = !files.has(path);
      files.add(path);
      // A link's text is the path of its target.
      if (isNew && /^[\w./-]+$/.test(text))
        await runFile(posix.join(posix.dirname(posix.relative(`/${cwd}`, `/${path}`)), text), cwd, isShell);
      if (isShell || /^#!.*sh\b/.test(text) || path.endsWith(".sh"))
        await follow(text.replace(OWN_FOLDER, "."), cwd, posix.dirname(path));
    }
  }

  /** A package manager looks upwards from where it is started. */
  function manifestFor(folder: string): string {
    const path = posix.join(folder, "package.json");
    return known.has(path) || posix.dirname(folder) === folder ? path : manifestFor(posix.dirname(folder));
  }

  async function runPackageScripts(words: readonly string[], cwd: string): Promise<void> {
    const args = words.slice(1);
    const own = posix.join(cwd, optionValue(args, /^(--prefix|--cwd|--dir|-C)$/) ?? ".");
    const names = args.map((arg) => (arg === "t" ? "test" : arg.replace(/^npm:/, ""))).filter(Boolean);
    const isNamed = picomatch(names.flatMap((name) => [`pre${name}`, name, `post${name}`]));
    const manifests = words.some((word) => IN_WORKSPACES.test(word)) ? matching("**/package.json") : [manifestFor(own)];
    for (const manifest of manifests) {
      const text = (await read(manifest))?.replace(/^\uFEFF/, "") ?? "{}";
      const scripts: object = await Promise.resolve()
        .then(() => Object(JSON.parse(text).scripts))
        .catch(() => ({}));
      const found = Object.entries(scripts).filter(([name]) => isNamed(name));
      for (const [, script] of found) await follow(String(script), posix.dirname(manifest));
      if (found.length === 0 || args[0] === "exec") await follow(args.join(" ").replace(/^exec /, ""), own);
    }
  }

  async function runMake(args: readonly string[], cwd: string, usual: readonly string[]): Promise<void> {
    const folder = posix.join(cwd, optionValue(args, /^-C$/) ?? ".");
    const goals = args.filter((arg, index) => !/^-|=|^\d+$/.test(arg) && !/^-[Cf]$/.test(args[index - 1] ?? ""));
    const names = new Set([optionValue(args, /^-f$/) ?? usual].flat());
    let rules = "";
    for (const name of names) {
      const text = await read(posix.join(folder, name));
      if (text === undefined) continue;
      files.add(posix.join(folder, name));
      rules += `${text}\n`;
      for (const [, included = ""] of text.matchAll(/^-?include\s+(.*)/gm))
        for (const one of included.split(/\s+/)) names.add(one);
    }
    for (const goal of goals) targets.add(posix.join(folder, goal));
    await follow(recipesOf(rules, goals), folder);
  }

  async function runInterpreter(name: string, args: readonly string[], cwd: string): Promise<void> {
    const isShell = SHELL.test(name);
    // One pass, since an option is the interpreter's only if it comes before the script.
    for (const [index, arg] of args.entries()) {
      const [value = "", ...rest] = args.slice(index + 1);
      if (isShell && /^-\w*c$/.test(arg)) return follow(value, cwd);
      if (!isShell && /^(-[cep]|--eval)$/.test(arg)) return;
      if (name === "node" && /^--run(=|$)/.test(arg)) return runPackageScripts([name, arg.slice(6) || value], cwd);
      if (!isShell && arg === "-m") {
        for (const end of [".py", "/__main__.py"]) await runFile(value.replaceAll(".", "/") + end, cwd);
        return call(value, rest, cwd);
      }
      if (ONLY_READS.test(arg) && (await read(posix.join(cwd, `${arg}.js`))) === undefined) return;
      if (arg.startsWith("-") && !arg.includes("=")) continue;
      const before = files.size;
      const names = ["", ".js", ".ts"].map((end) => arg.replace(/^-[\w-]+=/, "") + end);
      for (const one of names) await runFile(one, cwd, isShell);
      const isScript = files.size > before || names.some((one) => files.has(posix.join(cwd, one)));
      const isPreload = arg.startsWith("-") || /^(-r|--require|--import|--loader)$/.test(args[index - 1] ?? "");
      // What follows the script is its input.
      if (isScript && !isPreload && !args.includes("--test")) return;
    }
  }

  /** An unknown program may be a wrapper, as in `conda run python x.py` or `docker compose run app ./ci.sh`. */
  async function runWrapped(args: readonly string[], cwd: string): Promise<void> {
    let isCommandDue = false;
    for (const [index, arg] of args.entries()) {
      const path = posix.join(cwd, arg);
      // Elsewhere a runner's name may be an option's value or a folder.
      const isInput = (): boolean =>
        args[index - 1]?.startsWith("-") || tree.paths.some((one) => one.startsWith(`${path}/`));
      const isRunner = runsOthers(arg) && arg !== "." && (isCommandDue || !isInput());
      const isScript =
        isCommandDue && arg.startsWith("./") && (arg.endsWith(".sh") || /^#!.*sh\b/.test((await read(path)) ?? ""));
      if (isRunner || isScript) return call(arg, args.slice(index + 1), cwd);
      isCommandDue ||= /^(run|exec|--)$/.test(arg);
    }
  }

  async function call(program: string, args: readonly string[], cwd: string): Promise<void> {
    const name = posix.basename(program);
    programs.add(name);
    if (program.includes("/")) await runFile(program, cwd);
    const config = CHECKER.test(name) && optionValue(args, /^(-c|--config(-file|uration)?|--rcfile)$/);
    if (config) await runFile(config, cwd);
    // What one of the project's own scripts is given is its input.
    const isOwn = program.includes("/") && known.has(posix.join(cwd, program));
    if (!isOwn && !runsOthers(name) && !CHECKER.test(name) && !RUNS_NOTHING.test(name)) await runWrapped(args, cwd);
    if (SHELL.test(name) || INTERPRETER.test(name)) await runInterpreter(name, args, cwd);
    if (TASK_RUNNER.test(name)) await runPackageScripts([name, ...args], cwd);
    else if (/^g?make$/.test(name)) await runMake(args, cwd, ["GNUmakefile", "makefile", "Makefile"]);
    else if (name === "just") await runMake(args, cwd, ["justfile", "Justfile", ".justfile"]);
    else if (name === "for")
      for (const arg of args.filter((one) => /\.(sh|bash|bats)$/.test(one))) await runFile(arg, cwd);
    else if (name === "go" && args[0] === "run") await runFile(`${args.find((arg) => arg.startsWith("."))}/*.go`, cwd);
    else if (TEST_RUNNER.test(name)) {
      for (const arg of args.map((one) => one.replace(/^-[\w-]+=/, ""))) {
        await runFile(arg, cwd);
        // A folder with such a name holds checks, whatever its files are called.
        if (/(check|verif|accept|integration|smoke)\w*\/?$/i.test(arg)) await runFile(`${arg}/**`, cwd);
      }
    }
  }

  await follow(command, start);
  return { files, programs: [...programs], targets };
}
