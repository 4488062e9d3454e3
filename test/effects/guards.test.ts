import { expect, onTestFinished, test, vi } from "vitest";
import { admitCall, screenResult } from "../../effects/guards/tool-guards.ts";

let handle;
vi.mock("../../effects/pi/handlers.ts", () => ({
  otherExtensions: () => ({ handlersOf: () => [{ name: "gate.ts", handle }], contextWith: (own) => own }),
}));

const call = { toolName: "bash", toolCallId: "1", input: {} };
const scope = { signal: new AbortController().signal };

test("a guard that is silent for a minute, dialogs aside, blocks the call by name", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  handle = () => new Promise(() => {});
  const user = { isAsked: true };
  const settled = vi.fn();
  admitCall({ ctx: {}, user }, scope, call).then(settled);
  await vi.advanceTimersByTimeAsync(600_000);
  user.isAsked = false;
  await vi.advanceTimersByTimeAsync(59_000);
  expect(settled).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1000);
  expect(settled).toHaveBeenCalledWith({ reason: expect.stringMatching(/gate.ts failed: it gave no answer in 1m/) });
});

test("a result that a guard fails on is withheld", async () => {
  handle = () => Promise.reject(new Error("Oops."));
  const result = await screenResult({ ctx: {}, user: {} }, scope, call, {
    content: [{ type: "text", text: "secret" }],
    isError: false,
  });
  expect(result).toMatchObject({
    content: [{ text: expect.stringMatching(/withheld.*gate.ts failed: Oops/) }],
    isError: true,
  });
});
