// The objects that the client has, by id, and the notices that tell the game of them. It outlives a
// connection.

import { fromId } from "./bits.js";
import type { Layout, Row } from "./catalog.js";
import { Change, type Departure, type Entity, Objects } from "./objects.js";
import { guarded, Reason } from "./reason.js";
import { eachRef } from "./rows.js";

/** About the bytes of memory in an entry of a map. */
export const entryWeight = 128;

export const weightOf = (layout: Layout, row: Row): number => 2 * layout.weight + row.weight + 2 * entryWeight;

export class World {
  readonly byId = new Map<number, Entity>();
  /** The newest object that has had each static id. */
  readonly statics = new Map<bigint, { id: number; gone: boolean }>();
  private readonly classes = new Map<string, Objects<unknown>>();
  private readonly waiting = new Map<number, Set<Entity | ((object: Entity) => void)>>();
  private weight = 0;

  constructor(
    private readonly clock: { render: number },
    readonly maxMemory: number,
    private readonly tellGone: (staticId: bigint) => void,
  ) {}

  /** Counts memory that is taken, or given back. */
  weigh(bytes: number): void {
    this.weight += bytes;
    if (this.weight > this.maxMemory) throw new Reason("overloaded", "the mirror is past maxMemory");
  }

  objectsOf(className: string): Objects<unknown> {
    const objects = this.classes.get(className) ?? new Objects(className, this.clock);
    this.classes.set(className, objects);
    return objects;
  }

  add(object: Entity): void {
    this.weigh(weightOf(object.layout, object.row));
    this.byId.set(object.id, object);
    object.objects.byId.set(object.id, object);
  }

  remove(object: Entity): void {
    this.weight -= weightOf(object.layout, object.row) + (object.trail?.weight ?? 0);
    this.byId.delete(object.id);
    object.objects.byId.delete(object.id);
    this.forgetReferences(object);
  }

  /** Notes an object with a static id, or the marker of one that is gone. */
  noteStatic(staticId: bigint, id: number, gone: boolean): void {
    const known = this.statics.get(staticId);
    if (known && fromId(known.id) > fromId(id)) return;
    if (!known) this.weigh(entryWeight);
    this.statics.set(staticId, { id, gone });
    if (gone && !known?.gone) this.tellGone(staticId);
  }

  tellSpawn(object: Entity): void {
    this.noteReferences(object);
    guarded(object.objects.hooks.spawn, object);
    for (const waiter of this.waiting.get(object.id) ?? []) {
      if (typeof waiter === "function") {
        this.cancel(object.id, waiter);
        guarded(waiter, object);
      } else if (waiter !== object) guarded(waiter.objects.hooks.resolve, waiter, object);
    }
  }

  tellChange(object: Entity, before: Row): void {
    this.noteReferences(object);
    const { change } = object.objects.hooks;
    if (change) guarded(change, object, new Change(object, before));
  }

  tellDespawn(object: Entity, why: Departure): void {
    guarded(object.objects.hooks.despawn, object, why);
  }

  /** Has a function told of the next arrival of an object, or an entity of each. It returns how to cancel that. */
  wait(id: number, waiter: Entity | ((object: Entity) => void)): () => void {
    this.waiting.set(id, (this.waiting.get(id) ?? new Set()).add(waiter));
    return () => this.cancel(id, waiter);
  }

  private cancel(id: number, waiter: Entity | ((object: Entity) => void)): void {
    const waiters = this.waiting.get(id);
    if (waiters?.delete(waiter) && !waiters.size) this.waiting.delete(id);
  }

  /** Notes which objects the fields of one name, if the game wants to hear of their arrival. */
  noteReferences(object: Entity): void {
    if (!object.layout.hasRefs || !object.objects.hooks.resolve) return;
    this.forgetReferences(object);
    const awaited: number[] = [];
    eachRef(object.layout, object.row, (id) => {
      awaited.push(id);
      this.wait(id, object);
    });
    object.awaited = awaited;
  }

  private forgetReferences(object: Entity): void {
    for (const id of object.awaited ?? []) this.cancel(id, object);
  }
}
