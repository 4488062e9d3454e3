import { openThreads } from "../../machines/state.ts";
import { plural } from "../../reducers/text.ts";
import type { Store } from "../log/store.ts";
import type { ParentLoop } from "../parent/loop.ts";
import type { User } from "../session/user.ts";

/** Tells the user what only they can act on. */
export function announceTrouble(user: User, store: Store, loop: ParentLoop): void {
  store.subscribe(({ events, restored, halted }) => {
    const isNews = restored?.restore !== "reload" || events.length > 0;
    const warning = restored && (store.readOnly ?? (isNews ? restored.damage : undefined));
    if (warning) user.notify(`Weft: ${warning}`, "warning");
    if (halted) user.notify(store.readOnly ?? "", "error");
    for (const event of events) {
      if (event.type === "worktree.merge_refused" && event.code === "interrupted")
        user.notify(`Weft: A merge was called off. ${event.reason}`, "warning");
      if (event.type !== "thread.stuck") continue;
      const name = store.state.threads.get(event.threadId)?.name;
      user.notify(
        `Thread ${name} has not stopped. Still running: ${event.activity}\nKill it with /subagents interrupt ${event.threadId} --force`,
        "warning",
      );
    }
  });

  function announceSurvivors(): void {
    const goingOn = store.readOnly ? [] : openThreads(store.state).filter(({ stop }) => !stop);
    if (goingOn.length > 0)
      user.notify(
        `Still running: ${plural(goingOn.length, "earlier thread")}. To stop them too: /subagents interrupt all`,
      );
  }

  let wasHeld = true;
  loop.subscribe(() => {
    // Whatever holds the loop may go on to stop the threads.
    if (loop.is("held") && !wasHeld) queueMicrotask(announceSurvivors);
    wasHeld = loop.is("held");
  });
}
