import { type AnyActorRef, fromCallback, setup } from "xstate";
import type { Orders } from "../host/protocol.ts";

/** One leg of a thread, as the supervisor sees it. */
export interface Run {
  order(orders: Orders): void;
  /** Ends it now. Only a writer's processes are killed, since readers share theirs. */
  force(): void;
  /** The state no longer calls for it. */
  release(): void;
}

/** Is done after a delay on its clock. */
export const alarmActor = setup({
  types: { input: {} as { delayMs: number }, context: {} as { delayMs: number } },
  delays: { due: ({ context }) => Math.max(0, context.delayMs) },
}).createMachine({
  context: ({ input }) => input,
  initial: "set",
  states: { set: { after: { due: "rung" } }, rung: { type: "final" } },
});

/** Holds a run for as long as it lives, and passes on orders that have changed. */
export const runActor = fromCallback<{ type: "orders"; orders: Orders; force: boolean }, () => Run>(
  ({ input: launch, receive }) => {
    const run = launch();
    let sent = "";
    receive(({ orders, force }) => {
      const { stop, hold, wrapUp, steers } = orders;
      const summary = [stop, hold, wrapUp, force, ...steers.map(({ id }) => id)].join();
      if (summary === sent) return;
      sent = summary;
      if (force) run.force();
      else run.order(orders);
    });
    return () => run.release();
  },
);

/** Starts an actor. Whatever it or `done` throws goes to `fail`: XState would rethrow it from a timer, which ends Pi. */
export function started<Actor extends AnyActorRef>(
  actor: Actor,
  fail: (error: unknown) => void,
  done?: () => void,
): Actor {
  const complete = (): void => {
    try {
      if (actor.getSnapshot().status === "done") done?.();
    } catch (error) {
      fail(error);
    }
  };
  actor.subscribe({ error: fail, complete });
  actor.start();
  return actor;
}

/** Stops the actors that are no longer wanted, then starts the missing ones, which may reuse what the former held. */
export function reconcile<Wanted, Actor extends AnyActorRef>(
  actors: Map<string, Actor>,
  wanted: ReadonlyMap<string, Wanted>,
  start: (wanted: Wanted, key: string) => Actor,
): void {
  for (const [key, actor] of actors) {
    if (wanted.has(key)) continue;
    actors.delete(key);
    actor.stop();
  }
  for (const [key, value] of wanted) if (!actors.has(key)) actors.set(key, start(value, key));
}
