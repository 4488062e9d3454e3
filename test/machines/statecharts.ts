/** Every transition of a machine, as `{ from, event, to }` with state nodes. `to` is absent if the state stays. */
export function transitionsOf(node) {
  const own = [...node.transitions].flatMap(([event, list]) =>
    list.map(({ target }) => ({ from: node, event, to: target?.[0] })),
  );
  return [...own, ...Object.values(node.states).flatMap(transitionsOf)];
}

/** A machine as a Mermaid state diagram. Events that keep the state are left to the caller. */
export function diagramOf(machine) {
  const initial = (node, indent) => `${indent}[*] --> ${node.initial.target[0].key}`;
  const nested = Object.values(machine.states).filter(({ type }) => type === "compound");
  const moves = Map.groupBy(
    transitionsOf(machine.root).filter(({ to }) => to),
    ({ from, to }) => `${from.key} --> ${to.key}`,
  );
  return [
    "stateDiagram-v2",
    initial(machine.root, "  "),
    ...nested.flatMap((node) => [
      `  state ${node.key} {`,
      initial(node, "    "),
      ...Object.keys(node.states).map((key) => `    ${key}`),
      "  }",
    ]),
    ...[...moves].map(([arrow, list]) => `  ${arrow}: ${list.map(({ event }) => event.split(".")[1]).join(", ")}`),
  ].join("\n");
}
