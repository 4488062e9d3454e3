import { bash, call, complete, say, spawn, steps } from "../support/scripted-model.ts";

export const GOAL =
  '/goal --verify "node --test" --review --max-cost 2 Make the cart tests pass, and document the discount rule';

export const PROJECT = {
  "package.json": '{ "name": "cart", "type": "module" }\n',
  "README.md": "# cart\n\nAdds up a shopping cart.\n",
  "cart.js": `export function total(items, discountPercent = 0) {
  const sum = items.reduce((cents, item) => cents + item.cents, 0);
  return Math.round(sum * (1 - discountPercent / 100));
}
`,
  "cart.test.js": `import assert from "node:assert";
import test from "node:test";
import { total } from "./cart.js";

test("counts quantities", () => assert.equal(total([{ cents: 250, quantity: 2 }]), 500));
test("applies a discount", () => assert.equal(total([{ cents: 1000, quantity: 1 }], 10), 900));
`,
};

const read = (path) => call("read", { path });
const edit = (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] });
const withText = (text, reply) => ({ ...reply, text });
const merge = (threadId) => ({ name: "subagent", args: { action: "merge", threadId } });

const CHILDREN = {
  "Find out how": steps(
    read("cart.js"),
    say("`total()` in cart.js:2 adds `item.cents` and **ignores `item.quantity`**."),
  ),
  "Find out what": steps(
    read("cart.test.js"),
    say("Two tests: quantities must multiply, and a discount is a percentage."),
  ),
  "Make total": steps(
    withText("First the failure.", bash("node --test --test-reporter=dot | head -4")),
    edit("cart.js", "cents + item.cents", "cents + item.cents * item.quantity"),
    bash("node --test --test-reporter=tap | grep -E '^# (pass|fail)'"),
    ({ last }) =>
      say(`\`total()\` now multiplies by quantity. Tests: ${last.replaceAll("# ", "").trim().replace("\n", ", ")}.`),
  ),
  "Document the": steps(
    call("ask_parent", { question: "Should the README give prices in cents or in dollars?" }),
    edit(
      "README.md",
      "shopping cart.\n",
      "shopping cart.\n\nPrices are in cents. A discount is a percentage of the whole sum.\n",
    ),
    say("The README now states the discount rule, in cents."),
  ),
  "<objective>": steps(read("cart.js"), say("The fix is right and the rule is documented.\n\nVERDICT: APPROVE")),
};

function parent({ step, last, text }) {
  if (step === 0) {
    const tasks = [
      { name: "code", task: "Find out how cart.js adds up a cart" },
      { name: "tests", task: "Find out what cart.test.js expects" },
    ];
    return withText("I'll have two scouts look first.", spawn({ agent: "scout", tasks, wait: true }));
  }
  if (step === 1) {
    const tasks = [
      { agent: "worker", name: "fix", task: "Make total() count quantities, and run the tests" },
      { agent: "documenter", name: "docs", task: "Document the discount rule in README.md" },
    ];
    return withText(
      "Quantities are ignored. The fix and the docs can go side by side.",
      spawn({ isolation: "worktree", tasks }),
    );
  }
  if (last.includes("cents or in dollars"))
    return spawn({ action: "steer", threadId: "docs", message: "Cents, as in the code." });
  if (last.includes("The goal is complete")) return say("The tests pass, and the README explains discounts.");
  if (last.includes("Merged")) return complete("total() counts quantities, and the README has the rule.");
  const bothReported = text.includes("now multiplies") && text.includes("now states");
  return bothReported ? { calls: [merge("fix"), merge("docs")] } : say("Waiting for the workers.");
}

/** The demo's model. Only its words are scripted: the tools, the tests, the merges and the check are real. */
export const story = (streamMs) => (request) => {
  const script = request.isChild
    ? Object.entries(CHILDREN).find(([start]) => request.first.startsWith(start))[1]
    : parent;
  const isPlaying = request.isChild || !/explains discounts/.test(request.text);
  const reply = isPlaying
    ? script(request)
    : say("This model is scripted, and knows one goal only. Try /weft diff, /weft log or /subagents, then /exit.");
  return { ...reply, streamMs, usage: { input: 1800 + 400 * request.step, output: 90 } };
};
