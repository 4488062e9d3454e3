// Follows a check's command to the scripts that it runs, through package scripts, Make and shell scripts.
import { posix } from "node:path";
import { parse } from "shell-quote";

/** The text of a file at the goal's start, by its path from the checkout's root. */
type Read = (path: string) => Promise<string | undefined>;

const MAX_STEPS = 300;
/** Words that may stand before the program: assignments, keywords, wrappers, and their options and durations. */
const PRELUDE =
  /^(\w+=.*|-.*|[\d.]+[smh]?|[!{]|if|then|else|elif|while|until|do|env|time|timeout|exec|nice|command|sudo|npx|bunx|uv|uvx|poetry|pipenv|pdm|bundle|run|cross-env|xvfb-run|c8|nyc)$/;
const SHELL = /^((ba|z|da|k)?sh|source|\.)$/;
const INTERPRETER = /^(node|tsx|ts-node|deno|bun|python[\d.]*|py|ruby|perl|php|lua|pwsh|Rscript|coverage|go)$/;
/** These run every file that they are given. */
const TEST_RUNNER = /^(pytest|mocha|jest|vitest|ava|tap|tape|bats|rspec|prove|phpunit|unittest)$/;
const ONLY_READS = /^(--check|-n|py_compile|compileall|build|vet|fmt|lint|check)$/;
const OWN_FOLDER = /\$\(dirname "?\$\{?(0|BASH_SOURCE)[^)]*\)/g;

/** The simple commands of a script, each as its words. */
function commandsOf(script: string): string[][] {
  return script
    .replace(/\\\r?\n/g, " ")
    .split(/\r?\n/)
    .flatMap((line) => {
      const commands: string[][] = [[]];
      let isRedirected = false;
      for (const token of parse(line.replace(/\$\{[^}]*\}?/g, ""), (name) => (name === "PWD" ? "." : ""))) {
        const op = typeof token === "object" && "op" in token ? token.op : undefined;
        if (typeof token === "string" && !isRedirected) commands.at(-1)?.push(token);
        isRedirected = !!op && /[<>]/.test(op);
        if (op && op !== "glob" && !isRedirected) commands.push([]);
      }
      return commands;
    });
}

const valueOf = (args: readonly string[], option: RegExp): string | undefined =>
  args.find((_arg, index) => option.test(args[index - 1] ?? ""));

/** The recipes that these goals need. Variables are filled in as far as they are plain. */
function recipesOf(makefile: string, goals: readonly string[]): string {
  const text = makefile.replace(/\\\r?\n/g, " ");
  const variables = new Map([...text.matchAll(/^(\w+)\s*[:?]*=\s*(.*)/gm)].map(([, name, value]) => [name, value]));
  const filled = text.replace(
    /\$[({](\w+)[)}]/g,
    (_all, name) => variables.get(name) ?? (name === "MAKE" ? "make" : ""),
  );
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

/** The files that `command` runs in the folder `start`, and the names of the programs that it calls. */
export async function scriptsRunBy(
  command: string,
  start: string,
  read: Read,
): Promise<{ files: Set<string>; programs: string[] }> {
  const files = new Set<string>();
  const programs = new Set<string>();
  const followed = new Set<string>();

  async function follow(script: string, cwd: string): Promise<void> {
    if (followed.has(`${cwd}\n${script}`) || followed.size >= MAX_STEPS) return;
    followed.add(`${cwd}\n${script}`);
    // A `cd` may have been in a subshell, so every folder so far may be meant.
    const folders = new Set([cwd]);
    for (const words of commandsOf(script)) {
      const [program, ...args] = words.slice(
        Math.max(
          0,
          words.findIndex((word) => !PRELUDE.test(word)),
        ),
      );
      for (const folder of [...folders].slice(-8)) {
        if (program === "cd") folders.add(posix.join(folder, args[0] ?? "."));
        else if (program) await call(program, args, folder);
      }
    }
  }

  async function runFile(name: string, cwd: string, isShell = false): Promise<void> {
    const path = posix.join(cwd, name.replace(/::.*/, ""));
    const text = await read(path);
    if (text === undefined) return;
    files.add(path);
    if (isShell || /^#!.*sh\b/.test(text) || path.endsWith(".sh"))
      await follow(text.replace(OWN_FOLDER, posix.relative(cwd, posix.dirname(path)) || "."), cwd);
  }

  async function runPackageScript(args: readonly string[], cwd: string): Promise<void> {
    const folder = posix.join(cwd, valueOf(args, /^(--prefix|--cwd|--dir|-C)$/) ?? ".");
    const names = args
      .flatMap((arg) => (arg === "t" ? "test" : arg))
      .flatMap((name) => [`pre${name}`, name, `post${name}`]);
    const manifest = (await read(posix.join(folder, "package.json")))?.replace(/^\uFEFF/, "");
    const scripts = await Promise.resolve()
      .then(() => Object(JSON.parse(manifest ?? "{}").scripts))
      .catch(() => ({}));
    const found = names.filter((name) => Object.hasOwn(scripts, name));
    for (const name of found) await follow(String(scripts[name]), folder);
    if (found.length === 0 || args[0] === "exec") await follow(args.join(" "), folder);
  }

  async function runMake(args: readonly string[], cwd: string): Promise<void> {
    const folder = posix.join(cwd, valueOf(args, /^-C$/) ?? ".");
    const goals = args.filter((arg, index) => !/^-|=|^\d+$/.test(arg) && !/^-[Cf]$/.test(args[index - 1] ?? ""));
    for (const name of [valueOf(args, /^-f$/) ?? ["GNUmakefile", "makefile", "Makefile"]].flat()) {
      const text = await read(posix.join(folder, name));
      if (text === undefined) continue;
      files.add(posix.join(folder, name));
      await follow(recipesOf(text, goals), folder);
    }
  }

  async function runInterpreter(name: string, args: readonly string[], cwd: string): Promise<void> {
    const isShell = SHELL.test(name);
    const inline = valueOf(args, isShell ? /^-\w*c$/ : /^(-[cep]|--eval)$/);
    if (inline !== undefined) return isShell ? follow(inline, cwd) : undefined;
    const module = isShell ? undefined : valueOf(args, /^-m$/);
    if (module) {
      for (const end of [".py", "/__main__.py"]) await runFile(module.replaceAll(".", "/") + end, cwd);
      return call(module, args.slice(args.indexOf(module) + 1), cwd);
    }
    for (const [index, arg] of args.entries()) {
      if (ONLY_READS.test(arg) && (await read(posix.join(cwd, `${arg}.js`))) === undefined) return;
      if (arg.startsWith("-") && !arg.includes("=")) continue;
      const before = files.size;
      for (const end of ["", ".js"]) await runFile(arg.replace(/^-[\w-]+=/, "") + end, cwd, isShell);
      const isPreload = arg.startsWith("-") || /^(-r|--require|--import|--loader)$/.test(args[index - 1] ?? "");
      // What follows the script is its input.
      if ((files.size > before || files.has(posix.join(cwd, arg))) && !isPreload && !args.includes("--test")) return;
    }
  }

  async function call(program: string, args: readonly string[], cwd: string): Promise<void> {
    const name = posix.basename(program);
    programs.add(name);
    if (program.includes("/")) await runFile(program, cwd);
    if (SHELL.test(name) || INTERPRETER.test(name)) await runInterpreter(name, args, cwd);
    if (/^(npm|pnpm|yarn|bun)$/.test(name)) await runPackageScript(args, cwd);
    else if (/^g?make$/.test(name)) await runMake(args, cwd);
    else if (TEST_RUNNER.test(name)) for (const arg of args) await runFile(arg.replace(/^-[\w-]+=/, ""), cwd);
  }

  await follow(command, start);
  return { files, programs: [...programs] };
}
