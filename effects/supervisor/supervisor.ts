import { type AnyActorLogic, type AnyActorRef, createActor } from "xstate";
import type { Command } from "../../machines/decide.ts";
import { type Activity, commandOnError, hasNews, wanted } from "../../machines/wanted.ts";
import type { Store } from "../log/store.ts";
import { messageOf } from "../os/text.ts";

/** The actor for each kind of activity. Its input is the activity, and it answers only with commands. */
export type ActorLogics = Record<Activity["kind"], AnyActorLogic>;

/** Sent to a living actor after a change that concerns it, with its activity as it is now. */
export interface Update<Current extends Activity> {
  type: "update";
  activity: Current;
}

/** Keeps one actor for each activity that the state wants. It decides nothing, and holds no queue of its own. */
export class Supervisor {
  readonly #store: Store;
  readonly #logics: ActorLogics;
  readonly #onError: (error: unknown) => void;
  /** In the order of their start. One that is done stays for as long as its key is wanted, so it never runs twice. */
  readonly #actors = new Map<string, { actor: AnyActorRef; told: Activity }>();

  constructor(store: Store, logics: ActorLogics, onError: (error: unknown) => void) {
    this.#store = store;
    this.#logics = logics;
    this.#onError = onError;
    store.subscribe(
      () => this.#reconcile(store.readOnly ? [] : wanted(store.state, store.context())),
      () => this.#reconcile([]),
    );
  }

  /** The keys of the activities that have a living actor. */
  get running(): string[] {
    return [...this.#actors].flatMap(([key, { actor }]) => (actor.getSnapshot().status === "active" ? [key] : []));
  }

  #reconcile(activities: readonly Activity[]): void {
    const keys = new Set(activities.map(({ key }) => key));
    // What has ended lets go first, a launch before its lock, so that the next in line can have its host and checkout.
    for (const [key, { actor }] of [...this.#actors].reverse()) {
      if (keys.has(key)) continue;
      this.#actors.delete(key);
      actor.stop?.();
    }
    for (const activity of activities) {
      const kept = this.#actors.get(activity.key);
      if (!kept) this.#start(activity);
      else if (hasNews(kept.told, activity) && kept.actor.getSnapshot().status === "active") {
        kept.told = activity;
        kept.actor.send({ type: "update", activity });
      }
    }
  }

  #start(activity: Activity): void {
    const actor = createActor(this.#logics[activity.kind], { input: activity, clock: this.#store.clock });
    const complete = (): void => {
      const { status, output } = actor.getSnapshot();
      if (status === "done") this.#answer(() => output as Command | undefined);
    };
    const error = (cause: unknown): void =>
      this.#answer(() => commandOnError(activity, messageOf(cause)) ?? void this.#onError(cause));
    this.#actors.set(activity.key, { actor, told: activity });
    actor.subscribe({ complete, error });
    actor.start();
  }

  /** XState would rethrow an observer's error from a timer, which ends Pi. */
  #answer(command: () => Command | undefined): void {
    try {
      const answer = command();
      if (answer) this.#store.dispatch(answer);
    } catch (error) {
      this.#onError(error);
    }
  }
}
