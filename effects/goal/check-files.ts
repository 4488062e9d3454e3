// Which files make up a check, by the usual names of the main languages. Paths are as Git writes them.
import { posix } from "node:path";
import picomatch from "picomatch";

const anywhere = (globs: string, nocase = true): ((path: string) => boolean) =>
  picomatch(
    globs.split(/\s+/).map((glob) => `**/${glob}`),
    { dot: true, nocase },
  );

const inTestFolder = anywhere(
  "{test,tests,spec,specs,e2e,cypress,fixture,fixtures,snapshots,golden,testdata,test-data,test_data,__tests__,__mocks__,__snapshots__,__fixtures__}/**",
);
const hasTestName = anywhere(
  "*[._-]{test,tests,spec,cy,e2e,fixture,fixtures}.* test[_-]*.* {test,tests}.* *.{snap,golden,expected,bats,feature,ambr}",
);
const isTestClass = anywhere("*{Test,Tests,Spec,IT}.{java,kt,scala,groovy,cs,swift,php}", false);
const isProse = anywhere("{spec,specs}/**/*.md {README,NOTES}.md *[._-]spec.md test[_-]plan.md");

export const isTestFile = (path: string): boolean =>
  (inTestFolder(path) || hasTestName(path) || isTestClass(path)) && !isProse(path);

const isRunnerConfig =
  anywhere(`{jest,vitest,playwright,cypress,ava,karma,wdio}.{config,conf,setup,workspace}.* setupTests.*
  .mocharc* mocha.opts .{nyc,c8,tap}rc* jasmine.json .npmrc bunfig.toml __mocks__/** conftest.py pytest.{ini,toml} .pytest.{ini,toml}
  tox.ini noxfile.py .coveragerc {site,user}customize.py .cargo/config{,.toml} nextest.toml .rspec {spec,rails,test}_helper.* phpunit.xml*`);

/** Files that configure the check only if it runs this program. */
const CONFIG_OF = Object.entries({
  make: "{GNUmakefile,Makefile} *.mk",
  just: "{justfile,.justfile}",
  task: "Taskfile.*",
  rake: "Rakefile",
  "vitest|vite": "vite.config.*",
  jest: "babel.config.* .babelrc*",
  "tsc|vue-tsc": "{tsconfig,jsconfig}*.json",
  eslint: "eslint.config.* .eslintrc* .eslintignore",
  biome: "biome.json{,c}",
  "mypy|pyright|ruff|flake8": "{,.}mypy.ini pyrightconfig.json {,.}ruff.toml .flake8",
  "golangci-lint": ".golangci.*",
  "mvnw?": "pom.xml",
  "gradlew?": "{build,settings}.gradle{,.kts}",
  ctest: "CMakeLists.txt",
  deno: "deno.json{,c}",
}).map(([program, globs]) => ({ program: new RegExp(`^(${program})$`), matches: anywhere(globs) }));

export const configuresRunner = (path: string, programs: readonly string[]): boolean =>
  isRunnerConfig(path) ||
  CONFIG_OF.some(({ program, matches }) => matches(path) && programs.some((one) => program.test(one)));

/** New ones hide a folder from `go test ./...`, or take the place of the runner itself. */
export const displacesRunner = anywhere("*/go.mod go.work {pytest,unittest}.py {pytest,unittest}/__main__.py");

/** In a new test file, these decide what else runs, or with what status the run ends. */
export const STEERS_RUN =
  /\.only\s*\(|\bonly\s*:\s*true|\bf(?:it|describe)\s*\(|\b(?:process\.(?:really)?exit|os\._?exit|sys\.exit|pytest\.exit|process::exit)|\bTestMain\b|\bload_tests\b/i;

function manifestPart(text: string): string[] {
  const fields = Object.entries(JSON.parse(text.replace(/^\uFEFF/, "") || "{}"));
  const own = fields.filter(([key]) => /^(scripts|jest|mocha|ava|vitest|tap|nyc|c8|eslintConfig)$/.test(key));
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
function rustTests(text: string): string[] {
  const items: string[] = [];
  const start = /(?:^[ \t]*#\[.*\n)*^[ \t]*#!?\[(?:cfg\(.*\btest\b|(?:\w+::)*\w*test\b)/gm;
  for (let match = start.exec(text); match; match = start.exec(text)) {
    const indent = /^[ \t]*/.exec(match[0])?.[0];
    const end = new RegExp(`^${indent}(?:\\}|\\S.*[;}])[ \\t]*$`, "gm");
    end.lastIndex = match.index;
    start.lastIndex = Math.max(start.lastIndex, end.test(text) ? end.lastIndex : text.length);
    items.push(text.slice(match.index, start.lastIndex));
  }
  return items;
}

const pythonSections = sectionsLike(/^\[(tool[.:])?(pytest|coverage|tox|mypy|pyright|ruff|flake8|poe|pdm\.scripts)/);
const PARTS: Record<string, (text: string) => string[]> = {
  "package.json": manifestPart,
  "pyproject.toml": pythonSections,
  "setup.cfg": pythonSections,
  "Cargo.toml": sectionsLike(/^\[\[test\]\]/, /^(test|doctest|harness|autotests|default-members|exclude)\s*=/),
};

/** For a file that is only in part the check's: whether that part differs between two texts. */
export function partComparer(path: string): ((before: string, after: string) => boolean) | undefined {
  const name = posix.basename(path);
  const partOf = name.endsWith(".rs") ? rustTests : Object.hasOwn(PARTS, name) ? PARTS[name] : undefined;
  if (!partOf) return undefined;
  return (...texts) => {
    try {
      const [before = [], after = []] = texts.map((text) => partOf(text.replaceAll("\r\n", "\n")));
      // A first test in a source file weakens nothing.
      if (partOf === rustTests && before.length === 0) return after.some((item) => /^\s*#!\[/m.test(item));
      return before.toSorted().join("\n") !== after.toSorted().join("\n");
    } catch {
      return true;
    }
  };
}
