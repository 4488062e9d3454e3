import {
  type AnyStateMachine,
  type EventFromLogic,
  initialTransition,
  type StateValue,
  type StateValueFrom,
  type TagsFrom,
  transition,
} from "xstate";

/** A place in a statechart, with the tags of all states that are active there. */
export interface Position<Machine extends AnyStateMachine> {
  readonly value: StateValueFrom<Machine>;
  readonly tags: readonly TagsFrom<Machine>[];
}

type NameOf<Value> = Value extends string ? Value : keyof Value;
type InsideActive<Value> = Value extends { active?: infer Inner } ? NonNullable<Inner> : never;

/** The two upper levels of a position, which is all that users and scripts are shown. */
export interface Stage<Machine extends AnyStateMachine> {
  readonly status: NameOf<StateValueFrom<Machine>>;
  readonly phase: NameOf<InsideActive<StateValueFrom<Machine>>> | undefined;
}

const nameOf = (value: StateValue | undefined): string | undefined =>
  typeof value === "object" ? Object.keys(value)[0] : value;

export function stageOf<Machine extends AnyStateMachine>(position: Position<Machine>): Stage<Machine> {
  const value: StateValue = position.value;
  return { status: nameOf(value), phase: nameOf(Object(value).active) } as Stage<Machine>;
}

/**
 * Steps a durable machine through XState's pure `transition`.
 * Without guards or context an answer never changes, so each is computed once and replay is a table lookup.
 */
export class Stepper<Machine extends AnyStateMachine> {
  readonly initial: Position<Machine>;
  readonly #machine: AnyStateMachine;
  /** Equal values are one object, so that they can be keys. */
  readonly #positions = new Map<string, Position<Machine>>();
  readonly #steps = new Map<StateValue, Map<string, Position<Machine> | undefined>>();

  constructor(machine: Machine) {
    this.#machine = machine;
    this.initial = this.#intern(initialTransition(this.#machine)[0]);
  }

  /** Where the event leads, or `undefined` if it is illegal here. */
  step({ value }: Position<Machine>, type: EventFromLogic<Machine>["type"]): Position<Machine> | undefined {
    const known = this.#steps.get(value) ?? new Map<string, Position<Machine> | undefined>();
    this.#steps.set(value, known);
    if (!known.has(type)) known.set(type, this.#compute(value, type));
    return known.get(type);
  }

  can(from: Position<Machine>, type: EventFromLogic<Machine>["type"]): boolean {
    return this.step(from, type) !== undefined;
  }

  /** The event as a decision, or none if the chart has no place for it here. */
  ifLegal<Event extends EventFromLogic<Machine>>(from: Position<Machine>, event: Event): Event[] {
    return this.can(from, event.type) ? [event] : [];
  }

  #compute(value: StateValue, type: string): Position<Machine> | undefined {
    const snapshot = this.#machine.resolveState({ value, context: {} });
    if (!this.#machine.getTransitionData(snapshot, { type })?.length) return undefined;
    return this.#intern(transition(this.#machine, snapshot, { type })[0]);
  }

  #intern({ value, tags }: { value: StateValue; tags: Set<string> }): Position<Machine> {
    const key = JSON.stringify(value);
    const position = this.#positions.get(key) ?? ({ value, tags: [...tags] } as unknown as Position<Machine>);
    this.#positions.set(key, position);
    return position;
  }
}
