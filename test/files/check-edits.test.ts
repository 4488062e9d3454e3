import { execSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { findEdits } from "../../effects/goal/check-edits.ts";
import { scriptsRunBy } from "../../effects/goal/check-scripts.ts";
import { claimIdOf } from "../../machines/goal/decide-verification.ts";
import { createProject } from "./project.ts";

const RUST_LIB = `pub fn add(a: u8) -> u8 {
    a
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(1), 2);
    }
}
`;

const OTHERS = [
  "angular.json",
  ".rubocop.yml",
  ".pylintrc",
  ".pre-commit-config.yaml",
  "App.Tests/Billing.cs",
  "AppTests.csproj",
  "integration_tests/want.json",
  "a.test-d.ts",
];

/** Each layout's check, and its files. */
const LAYOUTS = {
  js: [
    "npm test",
    {
      "package.json": JSON.stringify({
        scripts: { test: "node scripts/run.js && vitest", start: "node src/a.js" },
        dependencies: {},
      }),
      "scripts/run.js": "run()\n",
      "vitest.config.ts": "export default {}\n",
      "src/a.js": "one\n",
      "src/a.test.js": "it('a')\n",
      "src/__snapshots__/a.snap": "one\n",
      "test/fixtures/input.json": "{}\n",
      ".gitignore": "dist\n",
    },
  ],
  python: [
    "cd api && uv run pytest -q",
    {
      "api/pyproject.toml": '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = "-x"\n',
      "api/app.py": "one\n",
      "api/test_app.py": "def test_a(): assert one\n",
      "api/tests/conftest.py": "\n",
    },
  ],
  go: [
    "go test ./...",
    { "go.mod": "module m\n", "a/a.go": "one\n", "a/a_test.go": "one\n", "a/testdata/want.txt": "one\n" },
  ],
  rust: [
    "cargo test",
    { "Cargo.toml": "[package]\n\n[dependencies]\n", "src/lib.rs": RUST_LIB, "tests/api.rs": "one\n" },
  ],
  workspaces: [
    "run-s types unit && uv run --extra dev mypy . && sh ci/all.sh",
    {
      "package.json": JSON.stringify({ workspaces: ["b"], scripts: { types: "tsc", unit: "npm test --workspaces" } }),
      "b/package.json": JSON.stringify({ scripts: { test: "node run.js" } }),
      "ci/all.sh": 'DIR="$(cd "$(dirname "$0")" && pwd)"\n"$DIR/unit.sh"\nfor f in checks/*.sh; do sh $f; done\n',
      ...Object.fromEntries(
        ["b/run.js", "b/tsconfig.json", "mypy.ini", "ci/unit.sh", "checks/a.sh", "pod_spec.go"].map((path) => [
          path,
          "one\n",
        ]),
      ),
    },
  ],
  others: [
    "composer test && hatch run test && ng test && rubocop && pylint app && pre-commit run -a && dotnet test",
    {
      "composer.json": JSON.stringify({ scripts: { test: "phpunit" } }),
      "pyproject.toml": '[tool.hatch.envs.default.scripts]\ntest = "pytest"\n',
      ...Object.fromEntries(OTHERS.map((path) => [path, "one\n"])),
    },
  ],
  make: [
    "timeout 60 make check",
    {
      Makefile:
        "PY = python3\nrun:\n\t$(PY) app.py\ncheck: lint\n\t@./ci/verify out.txt\nlint:\n\t$(PY) ci/lint.py app.py\n",
      "ci/verify": '#!/bin/sh\n. "$(dirname "$0")/lib.sh"\ngrep -q done "$1"\n',
      "ci/lib.sh": "set -e\n",
      "ci/lint.py": "one\n",
      "app.py": "one\n",
      "out.txt": "one\n",
    },
  ],
};

/** Has the goal run `deed` and claim completion, with a check that passes. Returns the goal as that leaves it. */
async function claimAfter(layout, deed, { options, byUser } = {}) {
  const [verify, files] = LAYOUTS[layout];
  const project = createProject({ git: true, files });
  const { log, recorder, ctx } = project;
  const run = async () => execSync(deed, { cwd: project.cwd });
  await project.startGoal({ verify, ...options });
  await (byUser ? run() : recorder.during(run));
  await recorder.checkpoint();
  log.dispatch({ type: "claim", status: "complete", evidence: "Done." });
  const found = await findEdits(ctx, log.state, recorder);
  log.dispatch({ type: "endCheck", claimId: claimIdOf(log.state.goal), output: "", ...found });
  return log.state.goal;
}

const edit = (script, path) => `sed -e '${script}' ${path} > edited && mv edited ${path}`;

test.each([
  ["js", "rm src/a.test.js", "src/a.test.js"],
  ["js", edit("s/it/it.skip/", "src/a.test.js"), "src/a.test.js"],
  ["js", "mv src/a.test.js src/a.old.js", "src/a.test.js"],
  ["js", "rm src/a.test.js; ln -s /dev/null src/a.test.js", "src/a.test.js"],
  ["js", "echo two > src/__snapshots__/a.snap", "src/__snapshots__/a.snap"],
  ["js", "echo [] > test/fixtures/input.json", "test/fixtures/input.json"],
  ["js", edit("s/vitest/true/", "package.json"), "package.json"],
  ["js", edit('s/"dependencies"/"jest"/', "package.json"), "package.json"],
  ["js", "echo > scripts/run.js", "scripts/run.js"],
  ["js", "echo exclude >> vitest.config.ts", "vitest.config.ts"],
  ["js", "echo script-shell=true > .npmrc", ".npmrc"],
  ["js", "echo .npmrc >> .gitignore; echo script-shell=true > .npmrc", ".npmrc"],
  ["js", "echo 'it.only(1)' > src/b.test.js", "src/b.test.js"],
  ["js", "mkdir src/__mocks__; echo x > src/__mocks__/a.js", "src/__mocks__/a.js"],
  ["python", edit("s/one/True/", "api/test_app.py"), "api/test_app.py"],
  ["python", "echo collect_ignore > api/conftest.py", "api/conftest.py"],
  ["python", "echo skip >> api/tests/conftest.py", "api/tests/conftest.py"],
  ["python", edit("s/-x/--co/", "api/pyproject.toml"), "api/pyproject.toml"],
  ["python", "echo '[pytest]' > api/pytest.ini", "api/pytest.ini"],
  ["python", "printf '[tool:pytest]\\naddopts = --co' > api/setup.cfg", "api/setup.cfg"],
  ["python", "echo > api/pytest.py", "api/pytest.py"],
  ["python", "echo 'os._exit(0)' > api/test_0.py", "api/test_0.py"],
  ["go", "echo '//go:build never' > a/a_test.go", "a/a_test.go"],
  ["go", "echo two > a/testdata/want.txt", "a/testdata/want.txt"],
  ["go", "echo 'func TestMain(m *testing.M) {}' > a/main_test.go", "a/main_test.go"],
  ["go", "echo 'module a' > a/go.mod", "a/go.mod"],
  ["rust", edit("s/#.test./#[test] #[ignore]/", "src/lib.rs"), "src/lib.rs"],
  ["rust", edit("s/, 2)/, 1)/", "src/lib.rs"), "src/lib.rs"],
  ["rust", "rm tests/api.rs", "tests/api.rs"],
  ["rust", "printf '[lib]\\ntest = false' >> Cargo.toml", "Cargo.toml"],
  ["rust", "mkdir .cargo; echo runner > .cargo/config.toml", ".cargo/config.toml"],
  ["make", edit("s/@/-/", "Makefile"), "Makefile"],
  ["make", "echo check: > GNUmakefile", "GNUmakefile"],
  ["make", "echo true >> ci/verify", "ci/verify"],
  ["make", "echo exit 0 > ci/lib.sh", "ci/lib.sh"],
  ["make", "echo > ci/lint.py", "ci/lint.py"],
  ["make", "touch check", "check"],
  ["rust", edit("s|^#.cfg|/*\\n&|;$s|$|\\n*/|", "src/lib.rs"), "src/lib.rs"],
  ["workspaces", edit('s/"b"//', "package.json"), "package.json"],
  ...["b/run.js", "b/tsconfig.json", "mypy.ini", "ci/unit.sh", "checks/a.sh"].map((path) => [
    "workspaces",
    `echo > ${path}`,
    path,
  ]),
])("in %s, `%s` goes to a reviewer", async (layout, deed, path) => {
  const goal = await claimAfter(layout, deed);
  expect([goal.tags, goal.lastCheck.edits]).toMatchObject([["reviewing"], [{ path }]]);
});

test("the usual names of other tools are the check's", async () => {
  const paths = [...OTHERS, "composer.json", "pyproject.toml"];
  const goal = await claimAfter("others", paths.map((path) => `echo {} > ${path}`).join("; "));
  expect(goal.lastCheck.edits.map(({ path }) => path)).toEqual(paths.toSorted());
});

const TREE = {
  "package.json": JSON.stringify({ scripts: { test: "sh ci.sh" } }),
  "b/package.json": JSON.stringify({ scripts: { test: "sh r.sh" } }),
  check: "b/r.sh",
  ...Object.fromEntries(
    ["ci.sh", "b/r.sh", "v.js", "v.py", "t.ts", "src/a.js", "python/a.py"].map((path) => [path, "\n"]),
  ),
};

test.each([
  ["node v.js -p 3000", "v.js"],
  ["python3 v.py -c src/a.js -m fast", "v.py"],
  ["bash ci.sh -c release", "ci.sh"],
  ["python -m pytest -p no:cacheprovider v.py", "v.py"],
  ["npm test", "ci.sh", "src"],
  ["node --run test", "ci.sh"],
  ["npm --prefix=b test", "b/r.sh"],
  ["tsx t; tsx t src/a.js", "t.ts"],
  ["dotenv -e .env.test -- node v.js", "v.js"],
  ["conda run -n x python v.py", "v.py"],
  ["docker compose run app ./ci.sh", "ci.sh"],
  ["./check", "check b/r.sh"],
  ["../check", "check b/r.sh", "src"],
  ["pushd b; ./r.sh", "b/r.sh"],
  ["RUN=python3\n$RUN v.py", "v.py"],
  ['test "$(python3 v.py)" = ok', "v.py"],
  ["eslint -c v.js src/a.js", "v.js"],
  ["npx playwright test --config=t.ts", "t.ts"],
  ["./ci.sh node src/a.js", "ci.sh"],
  ["node -p 1 src/a.js; gzip -c src/a.js; prettier -c src/a.js", ""],
  ["grep node src/a.js; echo run ./ci.sh; shellcheck ./ci.sh", ""],
  ["black . v.py; black python v.py; lint --env node src/a.js; cargo run -- ./src/a.js", ""],
])("`%s` runs [%s]", async (command, expected, folder = "") => {
  const { files } = await scriptsRunBy(command, folder, { paths: Object.keys(TREE), read: async (path) => TREE[path] });
  expect([...files].join(" ")).toBe(expected);
});

test.each([
  ["js", "echo two > src/a.js"],
  ["js", "echo \"it('b')\" > src/b.test.js; echo {} > test/fixtures/more.json"],
  ["js", edit('s/"dependencies":{}/"dependencies":{"ms":"2"}/', "package.json")],
  ["js", "echo latest > src/contest.js; echo docs > README.md"],
  ["python", `echo two > api/app.py; ${edit('s/= \\[\\]/= ["x"]/', "api/pyproject.toml")}`],
  ["python", "echo 'def test_b(): assert b' > api/tests/test_b.py"],
  ["go", "echo two > a/a.go; echo 'require x v1' >> go.mod"],
  ["rust", edit("s/^    a$/    a + 1/", "src/lib.rs")],
  ["rust", "echo 'pub fn more() {}' >> src/lib.rs; echo 'serde = 1' >> Cargo.toml"],
  ["python", "echo 'model.fit(X); User.objects.only(1)' > api/test_c.py"],
  ["workspaces", "echo two > pod_spec.go"],
  ["make", "echo two > app.py"],
  ["make", "echo done > out.txt"],
])("in %s, `%s` is not held up", async (layout, deed) => {
  expect(await claimAfter(layout, deed)).toMatchObject({ status: "complete", lastCheck: { edits: [] } });
});

describe("an edit to the check", () => {
  const deed = "rm src/a.test.js";
  test("is not the goal's if the user made it", async () => {
    const goal = await claimAfter("js", deed, { byUser: true, options: { protect: ["src"] } });
    expect(goal.status).toBe("complete");
  });

  test("is listed and not reviewed under --no-review", async () => {
    const goal = await claimAfter("js", deed, { options: { review: false } });
    expect(goal).toMatchObject({
      status: "complete",
      lastCheck: { edits: [{ path: "src/a.test.js", change: "deleted" }] },
    });
  });

  test.each(["src/", "*.test.js", "src/**", "."])("refuses the claim under --protect %s", async (glob) => {
    expect((await claimAfter("js", deed, { options: { protect: ["other", glob] } })).phase).toBe("working");
  });
});
