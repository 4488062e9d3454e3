import type { ToolRenderers } from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { fit } from "./lines.ts";

/** A renderer expects its own component back as `lastComponent`. */
const marked = new WeakMap<Component, Component>();

/** A tool's own rows, and under those of a failed call a line that says so. Pi shows a failure by colour alone. */
export function withFailureMark(rows: ToolRenderers | undefined, isOn: () => boolean): ToolRenderers | undefined {
  const { renderResult, renderShell } = rows ?? {};
  if (!renderResult) return rows;
  return {
    ...rows,
    renderResult(result, options, theme, context) {
      const { lastComponent, isError, outputPad = 1 } = context;
      const inner = renderResult(result, options, theme, {
        ...context,
        lastComponent: lastComponent && (marked.get(lastComponent) ?? lastComponent),
      });
      if (!isError) return inner;
      const indent = " ".repeat(renderShell === "self" ? outputPad : 0);
      const outer: Component = {
        render: (width) => [
          ...inner.render(width),
          ...(isOn() ? [fit(indent + theme.fg("error", "✗ failed"), width)] : []),
        ],
        invalidate: () => inner.invalidate(),
      };
      marked.set(outer, inner);
      return outer;
    },
  };
}
