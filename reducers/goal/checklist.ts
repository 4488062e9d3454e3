/** The Markdown checklist in a goal's notes, if they have one. */
export function checklistOf(notes: string | undefined): { done: number; total: number; next?: string } | undefined {
  const items = [...(notes ?? "").matchAll(/^[ \t]*(?:[-*+]|\d+[.)])[ \t]+\[([ xX])\][ \t]*(.*)/gm)];
  const open = items.filter(([, mark]) => mark === " ");
  return items.length > 0 ? { done: items.length - open.length, total: items.length, next: open[0]?.[2] } : undefined;
}
