// Reads a shell script without running it, as far as it is plain.
import { parse } from "shell-quote";

const ASSIGNMENT = /\b(\w+)=["']?(?:\$\{\w+:?-)?([\w./-]+)\}?["']?(?=$|[\s;])/gm;
const WHOLE_VARIABLE = /(?<=^|[\s(;])"?\$(?:(\w+)|\{(\w+)(?::?-([\w./-]+))?\})"?(?=$|[\s);])/gm;
/** The parser takes one in quotes for a word. */
const SUBSTITUTION = /\$\(([^()]*)\)/g;

/** Fills in the variables that are a word by themselves. */
function withVariables(script: string): string {
  const assigned = [...script.matchAll(ASSIGNMENT)].map(([, name, value]) => [name, value] as const);
  const values = new Map([["PYTHON", "python"], ["PY", "python"], ["NODE", "node"], ...assigned]);
  return script.replace(WHOLE_VARIABLE, (all, bare, braced, usual) => values.get(bare ?? braced) ?? usual ?? all);
}

/** The simple commands of a script, each as its words. */
export function commandsOf(script: string): string[][] {
  return withVariables(script)
    .replace(/\\\r?\n/g, " ")
    .split(/\r?\n/)
    .filter((line) => !/^\s*#/.test(line))
    .flatMap((line) => [line, ...[...line.matchAll(SUBSTITUTION)].map(([, inner = ""]) => inner)])
    .flatMap((line) => {
      const commands: string[][] = [[]];
      let isRedirected = false;
      for (const token of parse(line.replace(/\$\{[^}]*\}?/g, ""), (name) => (name === "PWD" ? "." : ""))) {
        const op = typeof token === "object" && "op" in token ? token.op : undefined;
        const word = typeof token === "string" ? token : "pattern" in token ? token.pattern : undefined;
        if (word !== undefined && !isRedirected) commands.at(-1)?.push(word);
        isRedirected = !!op && /[<>]/.test(op);
        if (op && op !== "glob" && !isRedirected) commands.push([]);
      }
      return commands;
    });
}
