import type { Session } from "../effects/session.ts";

/** What every feature is handed. */
export class Weft {
  readonly session: Session;
  constructor(session: Session) {
    this.session = session;
  }
  async snapshot(): Promise<unknown> {
    return { goal: null, threads: [] };
  }
}
