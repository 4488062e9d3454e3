import { type AnyStateMachine, type StateValue, transition } from "xstate";

/** A place in a two-level statechart. */
export interface Position<Status extends string, Phase extends string> {
  readonly status: Status;
  readonly phase: Phase | undefined;
}

/**
 * Steps a durable machine through XState's pure `transition`, and yields `undefined` for an illegal event.
 * Without guards or context an answer never changes, so each is computed once and replay is a table lookup.
 */
export function stepper<Status extends string, Phase extends string>(
  machine: AnyStateMachine,
): (from: Position<Status, Phase>, type: string) => Position<Status, Phase> | undefined {
  const known = new Map<string, Position<Status, Phase> | undefined>();

  function compute({ status, phase }: Position<Status, Phase>, type: string): Position<Status, Phase> | undefined {
    const snapshot = machine.resolveState({ value: phase ? { [status]: phase } : status, context: {} });
    if (!machine.getTransitionData(snapshot, { type })?.length) return undefined;
    const value: StateValue = transition(machine, snapshot, { type })[0].value;
    const [nextStatus, nextPhase] = typeof value === "string" ? [value] : Object.entries(value).flat();
    return { status: nextStatus as Status, phase: nextPhase as Phase | undefined };
  }

  return (from, type) => {
    const key = `${from.status} ${from.phase} ${type}`;
    if (!known.has(key)) known.set(key, compute(from, type));
    return known.get(key);
  };
}
