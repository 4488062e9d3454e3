import type { Static, TSchema } from "typebox";

/** The union of the events in a table of schemas, each tagged with its key. */
export type EventOf<Schemas extends Record<string, TSchema>> = {
  [Name in keyof Schemas]: { type: Name } & Static<Schemas[Name]>;
}[keyof Schemas];

/** An event without its time and the id of its subject, which whoever logs it fills in. */
export type EventBody<Event, SubjectKey extends string> = Event extends unknown
  ? Omit<Event, "at" | SubjectKey>
  : never;
