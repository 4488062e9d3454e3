import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { SessionManager } from "@earendil-works/pi-coding-agent";
import { createChildSession } from "./child-session.ts";
import { gitReadTool } from "./git-read.ts";
import type { Setting } from "./protocol.ts";

/** Enough for V8 to compile what a child runs on its way to its first request. */
const REHEARSALS = 3;

/** The HTTP client compiles its parser at its first connection, so the host has one with itself. */
async function warmHttp(): Promise<void> {
  // A proxy would be sent even this.
  if (Object.keys(process.env).some((name) => /^(http|all)_proxy$/i.test(name))) return;
  const server = createServer((_request, response) => response.setHeader("connection", "close").end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const post = async (): Promise<string> =>
    (await fetch(`http://127.0.0.1:${port}`, { method: "POST", body: "warm" })).text();
  await Promise.all(Array.from({ length: REHEARSALS }, post)).finally(() => server.close());
}

/** Runs a throwaway child up to the moment before its request would leave. */
async function rehearse(setting: Setting): Promise<void> {
  const cwd = setting.project;
  const plan = {
    ...setting,
    cwd,
    prompt: "",
    tools: ["read"],
    extensions: [],
    mcpServers: [],
    thinking: "off" as const,
  };
  const session = await createChildSession(plan, SessionManager.inMemory(cwd), new Map(), [gitReadTool]);
  session.agent.onPayload = () => {
    throw new Error("A warm-up sends nothing.");
  };
  await session.bindExtensions({});
  // A relayed request would be made by the parent, where nothing stops it.
  if (session.model?.api === setting.model.api) await session.prompt("warm");
  session.dispose();
}

/** Loads and compiles all that a child needs, for as long as no real one is waiting. The provider is sent nothing. */
export async function warmUp(setting: Setting, isIdle: () => boolean): Promise<void> {
  for (let round = 0; round < REHEARSALS && isIdle(); round++) await rehearse(setting);
  if (isIdle()) await warmHttp();
}
