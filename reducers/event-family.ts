import type { Static, TSchema } from "typebox";

/** The union of the events in a table of schemas, each tagged with its key. */
export type EventOf<Schemas extends Record<string, TSchema>> = {
  [Name in keyof Schemas]: { type: Name } & Static<Schemas[Name]>;
}[keyof Schemas];
