import { expect, test } from "vitest";
import { hostsOf } from "../support/processes.ts";
import { WEFT } from "../support/scratch.ts";
import { hang, say } from "../support/scripted-model.ts";
import { createWorld, fixture } from "../support/world.ts";

test("a reader whose host hangs goes on in a new one", async () => {
  const world = await createWorld({ child: ({ last }) => (last.includes("cut off") ? say("done") : hang()) });
  const pi = world.start();
  await pi.prompt("/subagents spawn scout go");
  await world.model.request(({ isChild }) => isChild);
  const [{ pid }] = hostsOf(world);
  process.kill(pid, "SIGSTOP");
  expect((await pi.event("thread.rehosted")).cause).toMatch(/stopped answering/);
  await pi.event("thread.completed");
  expect(hostsOf(world).map((host) => host.pid)).not.toContain(pid);
});

test("threads stop if Weft does not come back from a reload", async () => {
  const world = await createWorld({ child: hang, settings: { extensions: [WEFT] } });
  const pi = world.start({ extensions: [fixture("session-commands.ts")] });
  await pi.prompt("/subagents spawn scout go");
  await world.model.request(({ isChild }) => isChild);
  world.writeAgent({ "settings.json": {} });
  await pi.prompt("/do-reload");
  await expect.poll(() => hostsOf(world), { timeout: 25_000 }).toEqual([]);
});
