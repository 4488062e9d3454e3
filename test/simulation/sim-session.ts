let lastId = 0;

/** Pi's session tree, in memory, on a disk that can fail. */
export class SimSession {
  id = `session${++lastId}`;
  entries = [];
  byId = new Map();
  leafId = null;
  diskFull = false;

  constructor(clock) {
    this.clock = clock;
  }

  add(fields) {
    this.adopt({
      id: `e${++lastId}`,
      parentId: this.leafId,
      timestamp: new Date(this.clock.now()).toISOString(),
      ...fields,
    });
  }

  adopt(entry) {
    this.entries.push(entry);
    this.byId.set(entry.id, entry);
    this.leafId = entry.id;
  }

  /** A new session that holds the path to `leafId`. */
  fork(leafId) {
    const copy = new SimSession(this.clock);
    for (const entry of this.getBranch(leafId)) copy.adopt(entry);
    return copy;
  }

  getLeafId = () => this.leafId;
  getEntry = (id) => this.byId.get(id);
  getEntries = () => this.entries;

  getBranch(leafId = this.leafId) {
    const path = [];
    for (let entry = this.byId.get(leafId); entry; entry = this.byId.get(entry.parentId)) path.push(entry);
    return path.reverse();
  }

  appendEntry(customType, data) {
    if (this.diskFull) throw new Error("ENOSPC");
    this.add({ type: "custom", customType, data });
  }

  appendUsage(record) {
    if (this.diskFull) throw new Error("ENOSPC");
    this.add({ type: "usage", ...record });
  }
}
