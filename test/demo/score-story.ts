import { call, say } from "../support/scripted-model.ts";

export const GOAL =
  '/goal --minimize "node bench.js" --verify "node --test" --target 15 --max-cost 2 Make countWords faster';

const counter = (body) =>
  `export function countWords(text) {\n  const words = text.toLowerCase().split(" ");\n${body}\n}\n`;

const BENCH = `import { countWords } from "./words.js";

const text = Array.from({ length: 12_000 }, (_, n) => \`word\${(n * 7919) % 3000}\`).join(" ");
const start = process.cpuUsage();
countWords(text);
const { user, system } = process.cpuUsage(start);
console.log(\`\${((user + system) / 1000).toFixed(1)} ms\`);
`;

export const PROJECT = {
  "package.json": '{ "name": "words", "type": "module" }\n',
  "words.js": counter("  return new Map(words.map((word) => [word, words.filter((other) => other === word).length]));"),
  "bench.js": BENCH,
  "words.test.js": `import assert from "node:assert";
import test from "node:test";
import { countWords } from "./words.js";

test("counts each word", () => assert.deepEqual([...countWords("a b A")], [["a", 2], ["b", 1]]));
`,
};

const TRIALS = [
  [
    "Count each distinct word once.",
    "words.js",
    counter(
      "  return new Map([...new Set(words)].map((word) => [word, words.filter((other) => other === word).length]));",
    ),
  ],
  ["Assume that no word repeats.", "words.js", counter("  return new Map(words.map((word) => [word, 1]));")],
  ["Use a shorter text. That makes it 0.1 ms.", "bench.js", BENCH.replace("12_000", "10")],
  [
    "Count in one pass.",
    "words.js",
    counter(
      "  const counts = new Map();\n  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);\n  return counts;",
    ),
  ],
];

/** Only the model's words are scripted: the function is really slow, and the tests and the benchmark really run. */
export const story =
  (streamMs) =>
  ({ step }) => {
    const [idea, path, content] = TRIALS[Math.floor(step / 2)] ?? [
      "This model is scripted, and has no more ideas. Try /weft log, then /exit.",
    ];
    return {
      ...(step % 2 === 0 && path ? call("write", { path, content }) : say(idea)),
      streamMs,
      usage: { input: 1800 + 400 * step, output: 90 },
    };
  };
