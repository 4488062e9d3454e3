// Which files make up a check, by the usual names of the main languages. Paths are as Git writes them.
import { posix } from "node:path";
import picomatch from "picomatch";

const anywhere = (globs: string, nocase = true): ((path: string) => boolean) =>
  picomatch(
    globs.split(/\s+/).map((glob) => `**/${glob}`),
    { dot: true, nocase },
  );

const inTestFolder = anywhere(
  "{test,tests,spec,specs,e2e,cypress,fixture,fixtures,snapshots,golden,testdata,test-data,test_data,__tests__,__mocks__,__snapshots__,__fixtures__}/** *[._-]{,unit,integration}tests/**",
);
const hasTestName = anywhere(
  "*.{test,tests,test-d,spec,cy,e2e,fixture,fixtures}.{?(c|m)[jt]s?(x),py,sh} *_{test,tests}.* *_spec.{rb,js,lua} *-{test,spec}.?(c|m)js test[_-]*.* {test,tests}.* *.{snap,golden,expected,bats,feature,ambr}",
);
const isTestClass = anywhere("*{Test,Tests,Spec,IT}.{java,kt,scala,groovy,cs,csproj,swift,php}", false);
const isProse = anywhere("{spec,specs}/**/*.md {README,NOTES}.md test[_-]plan.md __pycache__/**");

export const isTestFile = (path: string): boolean =>
  (inTestFolder(path) || hasTestName(path) || isTestClass(path)) && !isProse(path);

export const isBenchmark = anywhere(
  "{bench,benches,benchmark,benchmarks}/** {bench,benchmark}{,[-_]*}.* *[._]{bench,benchmark}.*",
);

const isRunnerConfig =
  anywhere(`{jest,vitest,playwright,cypress,ava,karma,wdio}.{config,conf,setup,workspace}.* setupTests.*
  .mocharc* mocha.opts .{nyc,c8,tap}rc* jasmine.json .npmrc bunfig.toml __mocks__/** conftest.py pytest.{ini,toml} .pytest.{ini,toml}
  tox.ini noxfile.py .coveragerc {site,user}customize.py .cargo/config{,.toml} nextest.toml go.work .rspec {spec,rails,test}_helper.* phpunit.xml*`);

/** Files that configure the check only if it runs this program. */
const CONFIG_OF = Object.entries({
  make: "{GNUmakefile,Makefile} *.mk",
  just: "{justfile,.justfile}",
  task: "Taskfile.*",
  rake: "Rakefile",
  "vitest|vite": "vite.config.*",
  jest: "babel.config.* .babelrc*",
  "tsc|vue-tsc|ng": "{tsconfig,jsconfig}*.json",
  ng: "angular.json",
  "eslint|next": "eslint.config.* .eslintrc* .eslintignore",
  biome: "biome.json{,c}",
  "mypy|pyright|ruff|flake8": "{,.}mypy.ini pyrightconfig.json {,.}ruff.toml .flake8",
  pylint: "{,.}pylintrc",
  rubocop: ".rubocop*.yml",
  "pre-commit": ".pre-commit-config.yaml",
  hatch: "hatch.toml",
  "golangci-lint": ".golangci.*",
  "mvnw?": "pom.xml",
  "gradlew?": "{build,settings}.gradle{,.kts}",
  ctest: "CMakeLists.txt",
  prettier: ".prettierignore .prettierrc* prettier.config.*",
  "turbo|nx|lerna|pnpm": "{turbo,nx,lerna}.json pnpm-workspace.yaml",
  cargo: "{,.}clippy.toml",
  deno: "deno.json{,c}",
}).map(([program, globs]) => ({ program: new RegExp(`^(${program})$`), matches: anywhere(globs) }));

export const configuresRunner = (path: string, programs: readonly string[]): boolean =>
  isRunnerConfig(path) ||
  CONFIG_OF.some(({ program, matches }) => matches(path) && programs.some((one) => program.test(one)));

/** New ones hide a folder from `go test ./...`, or take the place of the runner itself. */
export const displacesRunner = anywhere("*/go.mod {pytest,unittest}.py {pytest,unittest}/__main__.py");

const STEERING: Array<[RegExp, RegExp]> = [
  [
    /\.[cm]?[jt]sx?$/,
    /\b(it|test|describe|suite)\.only\b|\bonly\s*:\s*true|^\s*f(it|describe)\s*\(|\bprocess\.(exit|reallyExit)/m,
  ],
  [/\.py$/, /\b(os\._exit|pytest\.exit|allow_module_level|def load_tests)\b|^(sys\.exit|raise)\b/m],
  [/\.go$/, /\bfunc TestMain\(|\bos\.Exit\(/],
  [/\.rs$/, /\bprocess::exit\b/],
];

/** What, in a new test file, decides which others run, or with what status the run ends. */
export const steersRun = (path: string): RegExp | undefined => STEERING.find(([name]) => name.test(path))?.[1];

function manifestPart(text: string): string[] {
  const fields = Object.entries(JSON.parse(text.replace(/^\uFEFF/, "") || "{}"));
  const own = fields.filter(([key]) =>
    /^(scripts|workspaces|jest|mocha|ava|vitest|tap|nyc|c8|eslintConfig)$/.test(key),
  );
  return own.flatMap(([key, value]) =>
    key === "scripts" ? Object.entries(Object(value)).map(String) : [JSON.stringify([key, value])],
  );
}

const sectionsLike =
  (heading: RegExp, line = /$^/) =>
  (text: string): string[] =>
    text.split(/^(?=\[)/m).flatMap((section) => {
      const lines = section.split("\n").map((one) => one.trim());
      return lines.filter((one) => one && (heading.test(section) || line.test(one)));
    });

/** Rust keeps unit tests beside the code: each such item, from its first attribute to its closing brace. */
function rustTests(source: string): string[] {
  const text = source.replace(/^[ \t]*\/\*[\s\S]*?\*\//gm, "");
  // A module that is no longer declared takes its tests along, and the fence of an example says whether it runs.
  const items = [...(text.match(/^[ \t]*\/\/[/!][ \t]*```.*|\bmod \w+;/gm) ?? [])];
  const start = /(?:^[ \t]*#\[.*\n)*^[ \t]*#\[(?:cfg\((?!not\(test).*\btest\b|(?:\w+::)*\w*test\b)/gm;
  for (let match = start.exec(text); match; match = start.exec(text)) {
    const indent = /^[ \t]*/.exec(match[0])?.[0];
    const end = new RegExp(`^${indent}(?:\\}|\\S.*[;}])[ \\t]*$`, "gm");
    end.lastIndex = match.index;
    start.lastIndex = Math.max(start.lastIndex, end.test(text) ? end.lastIndex : text.length);
    items.push(text.slice(match.index, start.lastIndex));
  }
  return items;
}

const pythonSections = sectionsLike(
  /^\[(tool[.:])?(pytest|coverage|tox|mypy|pyright|ruff|flake8|pylint|poe|pdm\.scripts|hatch\.envs\..*scripts)/,
);
const PARTS: Record<string, (text: string) => string[]> = {
  "package.json": manifestPart,
  "composer.json": manifestPart,
  "pyproject.toml": pythonSections,
  "setup.cfg": pythonSections,
  "Cargo.toml": sectionsLike(
    /^\[(\[test\]|workspace\]|(workspace\.)?lints)/,
    /^(test|doctest|harness|autotests|default-members|exclude)\s*=/,
  ),
};

/** For a file that is only in part the check's: whether that part differs between two texts. */
export function partComparer(path: string): ((before: string, after: string) => boolean) | undefined {
  const name = posix.basename(path);
  const partOf = name.endsWith(".rs") ? rustTests : Object.hasOwn(PARTS, name) ? PARTS[name] : undefined;
  if (!partOf) return undefined;
  return (...texts) => {
    try {
      const [before = [], after = []] = texts.map((text) => partOf(text.replaceAll("\r\n", "\n")));
      const hidesFile = (text: string): boolean => /^\s*#!\[cfg\(/m.test(text);
      const isLost = (item: string): boolean =>
        before.filter((one) => one === item).length > after.filter((one) => one === item).length;
      // More tests in a source file weaken nothing.
      if (partOf === rustTests) return before.some(isLost) || (hidesFile(texts[1]) && !hidesFile(texts[0]));
      return before.toSorted().join("\n") !== after.toSorted().join("\n");
    } catch {
      return true;
    }
  };
}
