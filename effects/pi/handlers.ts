import { basename, dirname } from "node:path";
import type { Extension, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { liveSession } from "./live-session.ts";

/** One handler of another extension. */
export interface Handler {
  /** The extension, as a person would name it. */
  name: string;
  handle(event: object, ctx: ExtensionContext): unknown;
}

/** The other extensions of a session, as they are at each moment. */
export interface OtherExtensions {
  handlersOf(event: string): Handler[];
  paths(): string[];
  flags(): Array<[string, boolean | string]>;
  /** A context as Pi gives one to handlers, with some of its members replaced. */
  contextWith(own: Partial<ExtensionContext>): ExtensionContext;
}

/** No such event is ever raised. A handler for it shows which extension is Weft. */
const OWN_EVENT = "weft";

const nameOf = ({ path }: Extension): string =>
  /^index\.\w+$/.test(basename(path)) ? basename(dirname(path)) : basename(path);

/** Pi runs handlers only for its own session's events, with its own context, and does not say whose has blocked or failed. */
export function otherExtensions(pi: ExtensionAPI): OtherExtensions | undefined {
  const runner = liveSession(pi)?.extensionRunner;
  const all = (): Extension[] | undefined => Reflect.get(Object(runner), "extensions");
  const unmark = pi.on(OWN_EVENT as "agent_start", () => {});
  const own = all()?.find(({ handlers }) => handlers.get(OWN_EVENT)?.length);
  unmark();
  if (!runner || !own) return undefined;
  const others = (): Extension[] => all()?.filter((extension) => extension !== own) ?? [];
  return {
    handlersOf: (event) =>
      others().flatMap((extension) =>
        (extension.handlers.get(event) ?? []).map((handle) => ({ name: nameOf(extension), handle })),
      ),
    paths: () => others().map(({ resolvedPath }) => resolvedPath),
    flags: () => [...runner.getFlagValues()],
    contextWith: (members) =>
      Object.defineProperties(runner.createContext(), Object.getOwnPropertyDescriptors(members)),
  };
}
