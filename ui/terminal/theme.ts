import { readFileSync } from "node:fs";
import { Theme } from "@earendil-works/pi-coding-agent";
import { commandLine } from "../../effects/pi/command-line.ts";
import type { Uses } from "../../effects/session/session.ts";

type Colors = ConstructorParameters<typeof Theme>[0] & ConstructorParameters<typeof Theme>[1];

const VERBS = ["Weaving", "Working", "Threading", "Spinning", "Stitching", "Untangling", "Knotting"];
const SPARK = ["·", "✧", "✦", "✦", "✧", "·"];

export function weftTheme(mode: ReturnType<Theme["getColorMode"]>): Theme {
  const { colors } = JSON.parse(readFileSync(new URL("./weft-theme.json", import.meta.url), "utf8")) as {
    colors: Colors;
  };
  const only = (backgrounds: boolean): Colors =>
    Object.fromEntries(Object.entries(colors).filter(([token]) => token.endsWith("Bg") === backgrounds)) as Colors;
  return new Theme(only(false), only(true), mode, { name: "weft", appearance: "dark" });
}

/** Applies the theme unless the user has chosen one. It goes in as an object: setting it by name would write their settings. */
export function applyTheme(session: Uses<"pi" | "ctx" | "lifetime">): void {
  const { pi, ctx } = session;
  const isChosen = pi.getSettings().theme !== undefined || commandLine().useTheme !== undefined;
  // Its light text would vanish on a light terminal.
  if (isChosen || ctx.ui.theme.appearance === "light") return;
  const theme = weftTheme(ctx.ui.theme.getColorMode());
  ctx.ui.setTheme(theme);
  // `/reload` and `/new` reset the theme once more, after the last event of the start.
  pi.on(
    "resources_discover",
    () => void setTimeout(session.lifetime.guard(() => ctx.ui.theme.name !== "weft" && ctx.ui.setTheme(theme))),
  );
}

export function showActivity({ pi, ctx }: Uses<"pi" | "ctx">): void {
  let runs = Math.floor(Math.random() * VERBS.length);
  ctx.ui.setHiddenThinkingLabel("thinking…");
  pi.on("before_agent_start", () => {
    ctx.ui.setWorkingIndicator({ frames: SPARK.map((frame) => ctx.ui.theme.fg("accent", frame)), intervalMs: 200 });
    ctx.ui.setWorkingMessage(`${VERBS[runs++ % VERBS.length]}…`);
  });
}
