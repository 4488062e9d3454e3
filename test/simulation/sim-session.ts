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

  /** The file as a new Pi finds it, or a fork that holds the path to `forkAt`. The old Pi can write to neither. */
  reopen(forkAt) {
    const copy = new SimSession(this.clock);
    if (!forkAt) copy.id = this.id;
    for (const entry of forkAt ? this.getBranch(forkAt) : this.entries) copy.adopt(entry);
    return copy;
  }

  getSessionId = () => this.id;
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
