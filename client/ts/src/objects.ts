// What the game sees of the mirror.

import type { Layout, Row } from "./catalog.js";
import { Trail } from "./interpolate.js";
import { sameField } from "./rows.js";
import { toValue } from "./values.js";

/** Why an object left the mirror. One that is out of scope may come back, under the same id. */
export type Departure = "out of scope" | "destroyed" | "torn off";

export interface Hooks<T> {
  /** Keeps each object's recent states, for `Entity.at`. */
  interpolate?: boolean;
  spawn?(object: Entity<T>): void;
  /** Runs with no fields for a root whose subobjects or owner changed. */
  change?(object: Entity<T>, change: Change<T>): void;
  despawn?(object: Entity<T>, why: Departure): void;
  /** Runs when an object arrives that a field of this one already names. */
  resolve?(object: Entity<T>, target: Entity): void;
}

const noChildren: readonly Entity[] = Object.freeze([]);

/** One of the node's objects. */
export class Entity<T = unknown> {
  /** The newest state. It is changed in place, and is for the game to read only. */
  readonly state: Readonly<T>;
  /** Itself, unless it is a subobject. */
  readonly root: Entity;
  /** Its subobjects, in order. */
  children = noChildren;
  /** Whether this player owns its root. */
  owned = false;
  /** Its id in the level, or zero. */
  staticId = 0n;
  /** @internal Of a root: the tick that it shows. */
  shown = 0;
  /** @internal */
  trail: Trail<T> | undefined = undefined;
  /** @internal The ids that it is waiting for. */
  awaited: number[] | undefined = undefined;
  /** @internal */
  readonly objects: Objects<T>;
  /** @internal */
  readonly layout: Layout;
  /** @internal */
  row: Row;
  /** The number by which the node, all clients and fields know it. */
  readonly id: number;

  /** @internal */
  constructor(id: number, objects: Objects<T>, layout: Layout, row: Row, root: Entity | undefined) {
    this.id = id;
    this.objects = objects;
    this.layout = layout;
    this.row = row;
    this.state = toValue(layout, row);
    this.root = root ?? this;
  }

  get className(): string {
    return this.layout.name;
  }

  /** The node's tick at which it was as `state` shows it. */
  get tick(): number {
    return this.root.shown;
  }

  /**
   * The object as it is to be drawn, at the clock's render time. Each call overwrites the last one's
   * result. Unless the class is mirrored with `interpolate`, it is `state`.
   */
  at(): Readonly<T> {
    return this.trail?.at(this.objects.clock.render, this.state) ?? this.state;
  }

  /** @internal Notes the state for `at`, and returns how much more memory that takes. */
  remember(): number {
    if (!this.objects.hooks.interpolate) return 0;
    this.trail ??= new Trail(this.layout, this.row);
    const before = this.trail.weight;
    this.trail.add(this.tick, this.row.lanes, this.objects.clock.render);
    return this.trail.weight - before;
  }
}

/** The objects of one class that the player sees. */
export class Objects<T> implements Iterable<Entity<T>> {
  /** @internal */
  readonly byId = new Map<number, Entity<T>>();
  /** @internal */
  hooks: Hooks<T> = {};
  /** @internal */
  readonly clock: { render: number };
  readonly className: string;

  /** @internal */
  constructor(className: string, clock: { render: number }) {
    this.className = className;
    this.clock = clock;
  }

  get size(): number {
    return this.byId.size;
  }

  get(id: number): Entity<T> | undefined {
    return this.byId.get(id);
  }

  [Symbol.iterator](): IterableIterator<Entity<T>> {
    return this.byId.values();
  }
}

/** What a change did. It is good during the hook. */
export class Change<T> {
  /** @internal */
  constructor(
    private readonly object: Entity<T>,
    private readonly before: Row,
  ) {}

  /** The state from before. */
  get old(): Readonly<T> {
    return toValue(this.object.layout, this.before);
  }

  /** The fields that changed, with names like `Gun.Ammo` and `Slots[2]`. */
  get fields(): string[] {
    const { layout, row } = this.object;
    return layout.fields.filter((field) => !sameField(field, row, this.before)).map((field) => field.name);
  }

  /** Whether the field with this name changed, or any part of the struct or array. */
  has(name: (keyof T & string) | `${keyof T & string}${"." | "["}${string}`): boolean {
    return this.fields.some((field) => field.startsWith(name) && /^$|^[.[]/.test(field.slice(name.length)));
  }
}
