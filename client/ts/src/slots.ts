// One connection's slots: applies records and motion codes to the world. A record is read whole
// before any of it is applied, and applied whole before the game is told.

import { type Reader, same, unfold } from "./bits.js";
import type { Catalog, Layout, Row } from "./catalog.js";
import { type Departure, Entity } from "./objects.js";
import { malformed } from "./reason.js";
import { copyRow, keepInitial, RowReader, sameField } from "./rows.js";
import { store } from "./values.js";
import { entryWeight, type World, weightOf } from "./world.js";

const enum Verb {
  Update,
  Spawn,
}

const departures: Departure[] = ["out of scope", "destroyed", "torn off"];
const ages = [2, 4, 6, 8, 10, 14, 20, 28];
const historyTicks = 32;
const maxSlots = 1 << 24;
const maxChildren = 1024;

class Slot {
  /** Of its last record or code. */
  tick = 0;
  root: Entity | undefined = undefined;
  /** The root's motion lanes at each of the last ticks, by tick modulo `historyTicks`. */
  history = new Int32Array();
}

/** An object as a record has it. */
interface Entry {
  id: number;
  layout: Layout;
  row: Row;
  /** What the client has of it already. */
  object: Entity | undefined;
}

export class Slots {
  readonly rows = new RowReader();
  private readonly slots: Slot[] = [];
  private readonly byRoot = new Map<number, Slot>();
  private readonly orders = new Uint8Array(16);
  /** Stands in each slot that says that a static object is gone. */
  private readonly marker: Entity;
  private weight = 0;

  constructor(
    private readonly catalog: Catalog,
    private readonly world: World,
    private readonly stats: { updates: number },
  ) {
    const gone = catalog.classes[0] ?? malformed("a welcome with no classes");
    this.marker = new Entity(0, world.objectsOf(gone.name), gone, gone.zero, undefined);
  }

  /** Takes every object out of scope, for a connection that is over. */
  clear(): void {
    for (const [, slot] of [...this.byRoot].sort(([a], [b]) => a - b)) this.vacate(slot, "out of scope");
    this.world.weigh(-this.weight);
  }

  /** What a slot holds, and the tick of its last record or code. */
  peek(number: number): Readonly<Pick<Slot, "root" | "tick">> | undefined {
    return this.slots[number];
  }

  private weigh(bytes: number): void {
    this.weight += bytes;
    this.world.weigh(bytes);
  }

  /** Reads a record. If it is older than its slot's last, which only a unit can be, the rest is not read. */
  readRecord(r: Reader, tick: number): void {
    const number = r.num(5);
    if (number >= maxSlots) malformed("a slot that is too large");
    if (!this.slots[number]) this.weigh(2 * entryWeight);
    this.slots[number] ??= new Slot();
    const slot = this.slots[number];
    if (tick < slot.tick) return;

    const verb = r.num(1);
    if (verb === Verb.Update) {
      const root = slot.root ?? malformed("an update of an empty slot");
      this.readRoot(r, slot, tick, this.readUpdate(r, root), root.owned, root.staticId);
    } else if (verb === Verb.Spawn) {
      const id = r.bareId();
      const layout = this.readClass(r);
      const owned = r.u(1) === 1;
      const staticId = r.u(1) ? r.wide(64) : 0n;
      const root = slot.root?.id === id ? slot.root : undefined;
      this.readRoot(r, slot, tick, this.readWhole(r, id, layout, root), owned, staticId);
    } else {
      slot.tick = tick;
      this.vacate(slot, departures[verb - 2] ?? malformed("an unknown verb"));
    }
  }

  private readClass(r: Reader): Layout {
    return this.catalog.classes[r.num(1)] ?? malformed("an unknown class");
  }

  private readUpdate(r: Reader, object: Entity): Entry {
    const { id, layout } = object;
    this.rows.spend(layout.weight);
    return { id, layout, object, row: this.rows.read(r, layout, copyRow(object.row)) };
  }

  private readWhole(r: Reader, id: number, layout: Layout, object: Entity | undefined): Entry {
    if (!id || (object && object.layout !== layout)) malformed("an object with no id, or a new class");
    this.rows.spend(layout.weight);
    const row = this.rows.read(r, layout, copyRow(layout.zero));
    if (object) keepInitial(layout, row, object.row);
    return { id, layout, object, row };
  }

  private readRoot(r: Reader, slot: Slot, tick: number, entry: Entry, owned: boolean, staticId: bigint): void {
    const complete = r.u(1) === 1;
    const entries = [entry];
    for (let id = r.id(); id; id = r.id()) {
      const known = this.world.byId.get(id);
      const child = known && known.root === entry.object ? known : undefined;
      if (entries.length > maxChildren || entries.some((e) => e.id === id)) malformed("a bad list of subobjects");
      const whole = r.u(1);
      if (!child && !(whole && complete)) malformed("a change of an unknown subobject");
      entries.push(whole ? this.readWhole(r, id, this.readClass(r), child) : this.readUpdate(r, child as Entity));
    }
    if (!entry.object) this.vacate(slot, "out of scope");
    for (const { id, object } of entries) {
      // It has come back in another slot, and word that it left the old one is still on its way.
      const stale = object ? undefined : this.world.byId.get(id);
      if (stale) this.vacate(this.byRoot.get(stale.root.id) as Slot, "out of scope");
    }
    if (entry.layout === this.marker.layout) {
      slot.tick = tick;
      slot.root = this.marker;
      if (!entry.object) this.world.noteStatic(staticId, entry.id, true);
    } else this.apply(slot, tick, entries, complete, owned, staticId);
  }

  private apply(slot: Slot, tick: number, entries: Entry[], complete: boolean, owned: boolean, staticId: bigint): void {
    const { world } = this;
    const was = slot.root;
    if (was) this.fillHistory(slot, was, tick);
    const before: (Row | undefined)[] = [];
    const objects = entries.map(({ id, layout, row, object }, i) => {
      if (object) {
        before[i] = this.change(object, row);
        return object;
      }
      const made = new Entity(id, world.objectsOf(layout.name), layout, row, slot.root);
      world.add(made);
      if (i === 0) this.occupy(slot, made, staticId);
      return made;
    });

    const [root, ...children] = objects;
    const reordered = complete && !same(children, root.children);
    const removed = reordered ? root.children.filter((child) => !children.includes(child)) : [];
    for (const child of removed) world.remove(child);
    if (reordered) root.children = children;
    if (was && (reordered || root.owned !== owned)) before[0] ??= root.row;
    root.owned = owned;
    for (const child of root.children) child.owned = owned;
    slot.tick = root.shown = tick;
    noteHistory(slot, root, tick);
    objects.forEach((object, i) => {
      if (!entries[i].object || (before[i] && before[i] !== object.row)) world.weigh(object.remember());
    });
    if (!was || before.some(Boolean)) this.stats.updates++;

    for (const child of removed) world.tellDespawn(child, "destroyed");
    objects.forEach((object, i) => {
      const row = before[i];
      if (!entries[i].object) world.tellSpawn(object);
      else if (row) world.tellChange(object, row);
    });
  }

  /** Gives an object a new row, and returns the old one if they differ. */
  private change(object: Entity, row: Row): Row | undefined {
    const old = object.row;
    let changed = false;
    this.world.weigh(weightOf(object.layout, row) - weightOf(object.layout, old));
    object.row = row;
    for (const field of object.layout.fields) {
      if (sameField(field, old, row)) continue;
      store(field, row, object.state);
      changed = true;
    }
    return changed ? old : undefined;
  }

  private occupy(slot: Slot, root: Entity, staticId: bigint): void {
    const words = historyTicks * root.layout.motion.length;
    if (words > slot.history.length) {
      this.weigh(4 * (words - slot.history.length));
      slot.history = new Int32Array(words);
    }
    slot.root = root;
    this.byRoot.set(root.id, slot);
    root.staticId = staticId;
    if (staticId) this.world.noteStatic(staticId, root.id, false);
  }

  private vacate(slot: Slot, why: Departure): void {
    const { root } = slot;
    slot.root = undefined;
    if (!root || root === this.marker) return;
    this.byRoot.delete(root.id);
    const objects = [root, ...root.children].reverse();
    for (const object of objects) this.world.remove(object);
    for (const object of objects) this.world.tellDespawn(object, why);
  }

  /** Between its last record or code and this tick, a root stood still. */
  private fillHistory(slot: Slot, root: Entity, tick: number): void {
    for (let back = Math.min(tick - slot.tick - 1, historyTicks - 1); back > 0; back--) {
      noteHistory(slot, root, tick - back);
    }
  }

  readMotion(r: Reader, tick: number): void {
    const first = 64 * r.num(0);
    const age = ages[r.u(3)];
    const top = r.u(6);
    const low = r.u(Math.min(top, 32)) | (top < 32 ? 1 << top : 0);
    const high = top < 32 ? 0 : r.u(top - 32) | (1 << (top - 32));
    const layout = this.slots[first + top]?.root?.layout;
    if (!layout || layout === this.marker.layout) malformed("motion of an empty slot");
    for (let i = 0; i < layout.motion.length; i++) this.orders[i] = r.u(4);

    for (let half = 0; half < 64; half += 32) {
      for (let bits = half ? high : low; bits; bits &= bits - 1) {
        const slot = this.slots[first + half + 31 - Math.clz32(bits & -bits)];
        if (slot?.root?.layout !== layout) malformed("motion of an empty slot, or of two classes");
        this.readCode(r, slot, slot.root, tick, age);
      }
    }
  }

  /** This is most of a client's work. Unless the game has a change hook or there is a tail, it allocates nothing. */
  private readCode(r: Reader, slot: Slot, root: Entity, tick: number, age: number): void {
    const { layout } = root;
    const { motion, moving } = layout;
    const { history } = slot;
    const tail = layout.hasDiscrete && r.u(1) === 1;
    const inPlace = !tail && !root.objects.hooks.change;
    if (!inPlace) this.rows.spend(layout.weight);
    const row = inPlace ? root.row : copyRow(root.row);
    const { lanes } = row;
    if (tick - slot.tick > 1) this.fillHistory(slot, root, tick);

    const n = motion.length;
    const t = tick & (historyTicks - 1);
    const base = ((t - age) & (historyTicks - 1)) * n;
    const older = ((t - age - 1) & (historyTicks - 1)) * n;
    let moved = 0;
    for (let i = 0; i < n; i++) {
      const { at, min, span, shift } = motion[i];
      const from = history[base + i];
      const word =
        ((from + Math.imul(age, from - history[older + i]) + unfold(r.num(this.orders[i]))) << shift) >> shift;
      if ((word - min) >>> 0 > span) malformed("motion out of range");
      moved |= word ^ lanes[at];
      lanes[at] = history[t * n + i] = word;
    }

    let before: Row | undefined;
    if (!inPlace) before = this.change(root, tail ? this.rows.read(r, layout, row) : row);
    else if (moved) for (let i = 0; i < moving.length; i++) store(moving[i], row, root.state);
    slot.tick = root.shown = tick;
    if (!moved && !before) return;
    this.world.weigh(root.remember());
    this.stats.updates++;
    if (before) this.world.tellChange(root, before);
  }
}

function noteHistory({ history }: Slot, { layout: { motion }, row: { lanes } }: Entity, tick: number): void {
  const start = (tick & (historyTicks - 1)) * motion.length;
  for (let i = 0; i < motion.length; i++) history[start + i] = lanes[motion[i].at];
}
