import type { TUI } from "@earendil-works/pi-tui";
import type { Loader } from "../../effects/runtime/loader.ts";
import type { Uses } from "../../effects/session/session.ts";
import type { Threads } from "../tools/action-context.ts";
import type { Typing } from "./typing.ts";

/** What the live views are made of. */
export interface LiveParts {
  session: Uses<"pi" | "ctx" | "settings" | "lifetime" | "user">;
  loader: Loader;
  runtime: Threads;
  tui: TUI;
  typing: Typing;
}
