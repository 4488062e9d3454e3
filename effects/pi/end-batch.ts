import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/**
 * Pi ends a turn after its calls only if every result asks for that, and reads them when the last is in.
 * This lets the result of `toolName` ask for its siblings too. Call the returned function once after each response:
 * it says whether that has happened.
 */
export function spreadTerminate(pi: ExtensionAPI, toolName: string): () => boolean {
  let results: Array<{ terminate?: boolean }> = [];
  let ends = false;
  pi.on("tool_execution_end", (event) => {
    if (event.parentToolCallId) return;
    results.push(event.result);
    ends ||= event.toolName === toolName && event.result.terminate === true;
    // A frozen result only costs one more request.
    if (ends) for (const result of results.splice(0)) Reflect.set(result, "terminate", true);
  });
  return () => {
    const answer = ends;
    [results, ends] = [[], false];
    return answer;
  };
}
