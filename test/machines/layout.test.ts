import { globSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/scratch.ts";

// Biome checks the layers, and that no file imports itself by any path. These check the folders.
const sources = globSync("{effects,ui}/**/*.ts", { cwd: ROOT });
const folderOf = (file) => file.split("/").slice(0, 2).join("/");
const textOf = (file) => readFileSync(join(ROOT, file), "utf8");

const importsOf = (file) =>
  [...textOf(file).matchAll(/(?:from |import\()"(\.[^"]+)"/g)].map(([, path]) =>
    relative(ROOT, join(ROOT, dirname(file), path)),
  );

test("effects and ui have no loose files", () => {
  expect(sources.filter((file) => file.split("/").length < 3)).toEqual([]);
});

test("each folder imports only from those that the architecture page lists before it", () => {
  const order = [...textOf("docs/architecture.md").matchAll(/^\| `((?:effects|ui)\/[\w-]+)` \|/gm)].map(
    ([, name]) => name,
  );
  expect(order.toSorted()).toEqual([...new Set(sources.map(folderOf))].sort());
  const upward = sources.flatMap((file) =>
    importsOf(file)
      .filter((target) => order.indexOf(folderOf(target)) > order.indexOf(folderOf(file)))
      .map((target) => `${file} imports ${target}`),
  );
  expect(upward).toEqual([]);
});
