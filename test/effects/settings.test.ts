import { expect, test } from "vitest";
import { parseSettings as parse } from "../../effects/settings/parse.ts";

test("settings are laid over the defaults, whatever their letter case", () => {
  expect(parse({ Threads: { MAXCONCURRENCY: 2, delegation: "When-Asked", progress: { minTurns: 1 } } })).toMatchObject({
    threads: {
      maxConcurrency: 2,
      maxQueued: 256,
      delegation: "when-asked",
      progress: { minTurns: 1, afterMs: 60_000 },
    },
    problems: [],
  });
  expect(parse({ threads: { progress: false } }).threads.progress.enabled).toBe(false);
});

test("a wrong or unknown key is named and costs only itself", () => {
  const settings = parse({ ui: { footer: "no", header: false }, colour: 1 });
  expect(settings.problems).toEqual([
    expect.stringMatching(/weft.ui.footer must be true or false/),
    expect.stringMatching(/Unknown setting weft.colour/),
  ]);
  expect(settings).toMatchObject({ ui: { footer: true, header: false }, brokenRestrictions: [] });
});

test.each([
  { threads: { allowedModels: [1] } },
  { threads: { maxCost: "5" } },
  { threads: { roles: { worker: { tools: "read" } } } },
  { threads: { allowedModel: ["x"] } },
  { "threads.allowedModels": ["x"] },
  { thread: { allowedModels: ["x"] } },
  ...[{ excludeTools: ["bash"] }, { readonly: true }, { enabled: false }].map((worker) => ({
    threads: { roles: { worker } },
  })),
  { threads: [] },
  "on",
])("%j is a broken restriction", (written) => expect(parse(written).brokenRestrictions).toHaveLength(1));

test.each([{ goal: { limits: { cost: "5" } } }, { limits: { cost: 5 } }, { goals: { limits: { cost: 5 } } }])(
  "%j is a broken limit",
  (written) => expect(parse(written).brokenLimits).toHaveLength(1),
);
