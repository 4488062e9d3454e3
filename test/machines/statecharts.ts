/** Every transition of a machine, as `{ from, event, to }` with state nodes. `to` is absent if the state stays. */
export function transitionsOf(node) {
  const own = [...node.transitions].flatMap(([event, list]) =>
    list.map(({ target }) => ({ from: node, event, to: target?.[0] })),
  );
  return [...own, ...Object.values(node.states).flatMap(transitionsOf)];
}

const MACHINE_PREFIX = /^(goal|thread|worktree|checkpoint)\./;

/** `xstate.after.gather.parent.…` is "after gather". */
export const labelOf = (event) => event.replace(/^xstate\.after\.(\w+).*/, "after $1").replace(MACHINE_PREFIX, "");

function linesOf(node) {
  const inner = Object.values(node.states);
  if (inner.length === 0) return [node.key];
  const initial = node.type === "parallel" ? [] : [`[*] --> ${node.initial.target[0].key}`];
  const body = [...initial, ...inner.flatMap(linesOf)];
  return node.parent ? [`state ${node.key} {`, ...body.map((line) => `  ${line}`), "}"] : body;
}

/** A machine as a Mermaid state diagram. Events that keep the state are left to the caller. */
export function diagramOf(machine) {
  const moves = Map.groupBy(
    transitionsOf(machine.root).filter(({ to }) => to),
    ({ from, to }) => `${from.key} --> ${to.key}`,
  );
  const arrows = [...moves].map(([arrow, list]) => `${arrow}: ${list.map(({ event }) => labelOf(event)).join(", ")}`);
  return ["stateDiagram-v2", ...[...linesOf(machine.root), ...arrows].map((line) => `  ${line}`)].join("\n");
}
