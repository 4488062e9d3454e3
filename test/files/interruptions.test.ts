// A change to the checkout is cut short at each of its steps in turn.
import { expect, test, vi } from "vitest";
import { applyChanges } from "../../effects/files/apply.ts";
import { repairCheckout } from "../../effects/files/checkouts.ts";
import { contentsOf } from "../support/repository.ts";
import { applyEdits } from "./edits.ts";
import { createProject } from "./project.ts";

const disk = await vi.hoisted(async () => {
  const { AsyncLocalStorage } = await import("node:async_hooks");
  // Bound to one chain of calls, so that a chain which has crashed stays dead.
  return { beforeWrite: new AsyncLocalStorage(), running: new Set() };
});

vi.mock("node:fs/promises", async (original) => {
  const real = await original();
  const watched = ["rename", "rm", "rmdir", "mkdir", "writeFile", "chmod"].map((name) => [
    name,
    async (...args) => {
      await disk.beforeWrite.getStore()?.();
      const call = real[name](...args);
      disk.running.add(call);
      return call;
    },
  ]);
  return { ...real, ...Object.fromEntries(watched) };
});

const edit = (kind, path, bytes = "new") => ({ kind, path, other: "elsewhere", bytes });
const CHANGE = [
  edit("write", "changed"),
  edit("write", "file/now/folder"),
  edit("write", "folder"),
  edit("remove", "gone"),
  edit("link", "link"),
];

async function prepare() {
  const project = createProject({ files: { changed: "old", file: "old", "folder/inner": "old", gone: "old" } });
  const { scanner } = project.recorder;
  const [before, { tree: from }] = [contentsOf(project.cwd), await scanner.scan()];
  applyEdits(project.cwd, CHANGE);
  const [after, { tree: to }] = [contentsOf(project.cwd), await scanner.scan()];
  const [forth, back] = [await scanner.store.changes(from, to), await scanner.store.changes(to, from)];
  const apply = (changes) => applyChanges(scanner.store, project.cwd, changes);
  await apply(back);
  return { project, before, after, forth: () => apply(forth), back: () => apply(back) };
}

test.each([
  ["a crash", () => new Promise(() => {})],
  ["a full disk", (isFirst) => isFirst && Promise.reject(new Error("ENOSPC"))],
])("%s at any step leaves the checkout as before or as after", async (_name, fault) => {
  const { project, before, after, forth, back } = await prepare();
  const outcomes = [];
  for (let step = 0, wasHit = true; wasHit; step++) {
    const hit = Promise.withResolvers();
    let calls = 0;
    const beforeWrite = () => {
      if (calls++ < step) return undefined;
      if (_name === "a crash") hit.resolve();
      return fault(calls === step + 1);
    };
    await Promise.race([disk.beforeWrite.run(beforeWrite, forth).catch(() => {}), hit.promise]);
    await Promise.allSettled(disk.running);
    await new Promise(setImmediate);
    wasHit = calls > step;
    await repairCheckout(project.cwd);
    const found = contentsOf(project.cwd);
    expect([before, after]).toContainEqual(found);
    outcomes.push(found.changed === after.changed ? "after" : "before");
    if (outcomes.at(-1) === "after") await back();
  }
  expect(outcomes.join()).toMatch(/^(before,){15,}(after,)+after$/);
});

test("a file that the user saves between the scan and the swap stops the whole change", async () => {
  const { project, before, forth } = await prepare();
  const save = () => project.write({ changed: "the user's" });
  await expect(disk.beforeWrite.run(vi.fn().mockImplementationOnce(save), forth)).rejects.toThrow(
    /changed was changed just now/,
  );
  expect([project.read("changed"), { ...contentsOf(project.cwd), changed: before.changed }]).toEqual([
    "the user's",
    before,
  ]);
});
