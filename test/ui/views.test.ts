import { fauxAssistantMessage } from "@earendil-works/pi-ai";
import { getSelectListTheme, initTheme } from "@earendil-works/pi-coding-agent";
import { getKeybindings, stripTerminalSequences, visibleWidth } from "@earendil-works/pi-tui";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { alertSequence } from "../../ui/terminal/attention.ts";
import { FramedEditor } from "../../ui/terminal/editor.ts";
import { weftTheme } from "../../ui/terminal/theme.ts";
import { goalToolRows, questionToolRows, threadToolRows } from "../../ui/terminal/tool-rows.ts";
import { footerLines } from "../../ui/views/footer.ts";
import { goalCardLines } from "../../ui/views/goal-card.ts";
import { headerLines } from "../../ui/views/header.ts";
import { padded, view } from "../../ui/views/lines.ts";
import { LongConfirm } from "../../ui/views/long-confirm.ts";
import { messageLines } from "../../ui/views/message.ts";
import { BottomLine } from "../../ui/views/panel/bottom-line.ts";
import { goalStatus, goalTexts, threadHead } from "../../ui/views/panel/details.ts";
import { parseDiff } from "../../ui/views/panel/diff-rows.ts";
import { DiffView } from "../../ui/views/panel/diff-view.ts";
import { paddedPane, screenLines } from "../../ui/views/panel/frame.ts";
import { listLines, sectionsOf } from "../../ui/views/panel/list.ts";
import { itemLines } from "../../ui/views/panel/transcript-items.ts";
import { TranscriptView } from "../../ui/views/panel/transcript-view.ts";
import { QuestionPicker } from "../../ui/views/question-picker.ts";
import { causeOf, spokenLines } from "../../ui/views/spoken.ts";
import { cardLines } from "../../ui/views/thread-card.ts";
import { threadRowLines } from "../../ui/views/thread-rows.ts";
import { REPORT, running, spawned, stateAfter, thread } from "../support/given.ts";

initTheme("dark");
const theme = weftTheme("truecolor");
const PIECES = [
  "word ",
  "語",
  "👩‍👩‍👧",
  "é",
  "\t",
  "\n",
  "\r",
  "\x1b[2J",
  "\x1b]0;x\x07",
  "\x1b",
  "\x9b31m",
  "\0",
  "**",
  "```\n",
  "| a | b |\n|-|-|\n",
  "x".repeat(300),
];
const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 12 }).map((pieces) => pieces.join(""));

const footer = (text, more) => ({
  model: text,
  provider: text,
  thinking: "high",
  context: { windowTokens: 128_000, usedTokens: 49_000 },
  goal: { text: "goal 12m", color: "accent" },
  branch: text,
  elapsedMs: 1000,
  cost: { total: 0.00004, threads: 0.00002 },
  folder: text,
  statuses: ["one\ntwo"],
  ...more,
});

/** Every view, drawn with `text` wherever outside text can reach it. */
function everyView(text, height) {
  const tui = { terminal: { rows: height }, requestRender() {} };
  const state = stateAfter(
    { type: "goal.started", at: 0, goalId: "g", objective: text, options: { limits: {}, verify: text } },
    { type: "goal.noted", at: 0, goalId: "g", notes: `- [ ] ${text}` },
    { type: "goal.paused", at: 0, goalId: "g", cause: "model", reason: text },
    running("a", { model: text, role: text }, { name: text, task: text }),
    thread("asked", "a", { question: text }),
    spawned("b"),
    running("c"),
    thread("completed", "c", { report: { ...REPORT, text } }),
  );
  const threads = [...state.threads.values()];
  const cardOf = (one) => ({
    thread: one,
    doing: text,
    workedMs: 5,
    progress: { activity: text, calls: [text], text, streaming: true, output: text, files: [] },
  });
  const result = { content: [{ type: "text", text }], isError: false };
  const items = [
    { kind: "user", text },
    { kind: "assistant", message: fauxAssistantMessage(text) },
    ...["bash", "read", "other"].map((name) => ({
      kind: "call",
      call: { id: "1", name, arguments: { command: text, path: text } },
      result,
    })),
  ];
  const transcript = new TranscriptView((item, width) =>
    itemLines(item, { thinking: true, toolDetails: true }, tui, "/", width).map((line) => padded(line, width)),
  );
  const files = [0, 1].map(() => ({ path: text, status: "added", added: 1, removed: 1 }));
  const spend = { cost: 1, tokens: 1, turns: 1, timeMs: 1 };
  const goalCard = { goal: state.goal, state, spend, files, output: text, now: 0 };
  const line = new BottomLine(theme);
  line.tell({ ok: false, message: text });
  const bottom = (width) => line.lines([], width, true);
  const sections = sectionsOf(state);
  const list = {
    pane: (...size) => listLines({ state, sections, selected: sections[0].rows[0], cardOf }, theme, ...size),
    rows: 6,
    maxWidth: 56,
  };
  const diffRows = ["file", "-", "+", " "].map((kind) => ({ kind, file: 0, number: 1, text }));
  const diff = new DiffView(text, { files, rows: diffRows, starts: [0] }, theme);
  const screen = (detail, more) => () => ({
    title: "Weft",
    corner: () => "",
    detail,
    prefers: "list",
    bottom,
    ...more,
  });
  const screens = [
    screen((width, rows) => [
      ...paddedPane(threadHead(cardOf(threads[0]), theme, width), width),
      ...transcript.render(items, width, rows),
    ]),
    screen(
      (width) =>
        paddedPane(
          [goalStatus, goalTexts].flatMap((lines) => lines(goalCard, theme, width)),
          width,
        ),
      { list },
    ),
    () => diff.screen(bottom),
  ];
  const editor = new FramedEditor(
    tui,
    { borderColor: (line) => line, selectList: getSelectListTheme() },
    getKeybindings(),
  );
  editor.setPaddingX(0);
  editor.setText("語 a long line of input\nand another");
  const rows = [threadToolRows(() => undefined), goalToolRows(() => []), questionToolRows].flatMap(
    ({ renderCall, renderResult }) => [
      renderCall({ task: text, status: text, question: text }, theme, { argsComplete: true }),
      renderResult(result, { expanded: true }, theme, { isError: true }),
    ],
  );
  return [
    view((width) =>
      headerLines(
        { version: "1", model: text, provider: text, folder: text, branch: text, tip: "A tip." },
        theme,
        width,
      ),
    ),
    view((width) => footerLines(footer(text), theme, width)),
    view((width) => threadRowLines({ threads, listed: threads, unmerged: 1, cardOf }, "key", theme, width, 4)),
    Object.assign(
      view((width) => goalCardLines(goalCard, "key", theme, width, height)),
      { height },
    ),
    ...["line", "latest", "all"].map((detail) => view((width) => cardLines(cardOf(threads[2]), detail, theme, width))),
    ...[true, false].map((expanded) =>
      view((width) =>
        messageLines(
          [`Thread a (1): done.\n<report>\n${text}\n</report>`],
          { summaries: [{ kind: "report", name: text, status: "done", excerpt: text }] },
          expanded,
          theme,
          width,
        ),
      ),
    ),
    ...screens.map((screen) => ({ render: (width) => screenLines(screen(width), theme, width, height), height })),
    Object.assign(
      new QuestionPicker(
        { question: text, options: [{ label: text, description: text, preview: text }] },
        [],
        theme,
        () => height,
        () => {},
      ),
      { height: Math.max(6, height) },
    ),
    editor,
    new LongConfirm(
      text,
      text,
      theme,
      () => height,
      () => {},
    ),
    ...rows,
  ];
}

function expectToFit(text, width, height) {
  for (const component of everyView(text, height)) {
    const lines = component.render(width);
    expect(lines.length).toBeLessThanOrEqual(component.height ?? Number.POSITIVE_INFINITY);
    expect(
      lines.filter(
        (line) =>
          visibleWidth(line) > width || line.includes("\x1b[2J") || /\p{Cc}/u.test(stripTerminalSequences(line)),
      ),
    ).toEqual([]);
  }
}

describe("every view fits, and lets no control character through", () => {
  test("at each width from 1 to 240", () => {
    for (let width = 1; width <= 240; width++) expectToFit(PIECES.slice(0, -1).join(""), width, 1 + (width % 14));
  });

  test("with any hostile text", async () => {
    await fc.assert(
      fc.property(hostile, fc.integer({ min: 1, max: 240 }), fc.integer({ min: 1, max: 30 }), expectToFit),
      { seed: 5, numRuns: 100 },
    );
  });

  test("with a line of 1 MB", () => expectToFit("語x".repeat(500_000), 80, 24));
});

test("as the footer narrows, context and goal go last, and a small cost never reads as zero", () => {
  const at = (width) => stripTerminalSequences(footerLines(footer("name"), theme, width)[0]).trim();
  expect(at(160)).toMatch(
    /^name · name · high · 62% left \(79k\) · goal 12m +name · 1s · threads \$0.000020 · \$0.000040 · name$/,
  );
  expect([at(32), at(18), at(6)]).toEqual(["62% left (79k) · goal 12m", "62% · goal 12m", "62%"]);
});

test("a transcript lays out only what is in view, and holds its place while it grows", () => {
  const laidOut = [];
  const transcript = new TranscriptView((item) => {
    laidOut.push(item);
    return [`${item.n}a`, `${item.n}b`];
  });
  const items = Array.from({ length: 5000 }, (_, n) => ({ n }));
  expect(transcript.render(items, 10, 3)).toEqual(["4998b", "4999a", "4999b"]);
  transcript.scroll(-2);
  expect(transcript.render([...items, { n: 5000 }], 10, 3)).toEqual(["4997b", "4998a", "4998b"]);
  transcript.toStart();
  expect(transcript.render(items, 10, 3)).toEqual(["0a", "0b", "1a"]);
  expect(laidOut.length).toBeLessThan(10);
});

test("a patch is read into rows with their line numbers, whatever its lines look like", async () => {
  const patch = [
    "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@ f()\n keep\n--- gone\n+++ new\n\\ No newline at end of file",
    "diff --git a/b b/b\nBinary files a/b and b/b differ",
    "diff --git a/c b/c\n@@ -1 +0,0 @@\n-file",
    "diff --git a/c b/c\n@@ -0,0 +1 @@\n+link\n",
  ].join("\n");
  const { rows, starts } = await parseDiff([], patch, false);
  expect(starts).toHaveLength(3);
  expect(rows.flatMap(({ kind, file, number, text }) => (text ? [`${file} ${kind} ${number} ${text}`] : []))).toEqual([
    "0   9 keep",
    "0 - 8 -- gone",
    "0 + 10 ++ new",
    "0 note 0 No line break at the end",
    "1 note 0 A binary file",
    "2 - 1 file",
    "2 + 1 link",
  ]);
});

test("people read commands in place of tool calls, and causes without advice on calling", () => {
  const text =
    'Thread a (1): done.\n<report>\n**Yes**\n</report>\nApply it: subagent {"action":"merge","threadId":"my fix"}';
  expect(spokenLines(text, theme, 80).map((line) => stripTerminalSequences(line).trim())).toEqual([
    "Thread a (1): done.",
    "Yes",
    'Apply it: /subagents merge "my fix"',
  ]);
  expect(causeOf('steer needs a message, as in {"action":"steer"}. Then call goal_update again.')).toBe(
    "steer needs a message.",
  );
});

test.each([{}, { KITTY_WINDOW_ID: "1" }, { TERM_PROGRAM: "iTerm.app" }])(
  "no text ends a notification early, with %o",
  (env) => {
    const controls = (text) => alertSequence(text, env).match(/\p{Cc}/gu);
    expect(controls(PIECES.join("\x07\x9c\x1b\\"))).toEqual(controls("plain"));
  },
);
