// The client as the game uses it, without a socket, a timer or a clock: it is handed time and
// plaintext packets, and asked for packets to send.

import { type Bytes, clip, fromId } from "./bits.js";
import { type Catalog, unreliable } from "./catalog.js";
import { maxSegment } from "./channel.js";
import { type Clock, Estimator } from "./clock.js";
import { Inputs } from "./inputs.js";
import { control, type Host, Link, type Stats, type Welcome } from "./link.js";
import { Control, encodeMessage, encodeNote, maxNoteText } from "./messages.js";
import type { Entity, Hooks, Objects } from "./objects.js";
import { toRow } from "./quantise.js";
import { guarded } from "./reason.js";
import { sizeOf } from "./rows.js";
import type { Slots } from "./slots.js";
import type { Vec3 } from "./values.js";
import { World } from "./world.js";

/** The types of a game that has not declared its own. */
export type Untyped = Record<string, Record<string, unknown>>;

type Name<Types> = keyof Types & string;
type Handler = (message: never, on: Entity | undefined) => void;

function natural(value: number, what: string): number {
  if (!(value >= 0 && value <= 2 ** 50)) throw new RangeError(`${what} is negative, too large or not a number`);
  return Math.round(value);
}

/** `Types` has the state of each class, message and input, by its name on the node. */
export class Core<Types = Untyped> {
  /** The name under which the node knows the player. */
  player = "";
  /** Runs when the client has come back by itself. Every object has left scope, and is about to return. */
  onResume: (() => void) | undefined;
  /** Runs when the client learns that a static object is destroyed. */
  onGone: ((staticId: bigint) => void) | undefined;
  readonly stats: Readonly<Stats>;
  readonly clock: Clock;

  /** @internal */
  readonly host: Host;
  /** @internal There is none between two connections. */
  link: Link | undefined;
  /** @internal */
  welcome: Welcome | undefined;
  /** The slots of the newest link that was welcomed. */
  private slots: Slots | undefined;
  private heard = 0;
  private inputs: Pick<Inputs<unknown>, "update" | "write"> | undefined;
  private readonly handlers = new Map<string, Handler>();
  private readonly levels = new Map<string, Bytes>();

  /** @internal */
  constructor(maxMemory = 256 << 20) {
    const clock = new Estimator();
    const stats = { packets: 0, bytesReceived: 0, bytesSent: 0, late: 0, updates: 0, cancelled: 0 };
    this.clock = clock;
    this.stats = stats;
    this.host = {
      clock,
      stats,
      world: new World(clock, maxMemory, (staticId) => guarded(this.onGone, staticId)),
      welcomed: (welcome) => this.welcomed(welcome),
      deliver: (type, message, on) => guarded(this.handlers.get(type.name), message as never, on),
    };
  }

  /** The newest of the node's ticks that the client has heard of. */
  get tick(): number {
    return this.link?.slots ? this.link.tick : this.heard;
  }

  /** The node's ticks a second. */
  get tickRate(): number {
    return Math.round(1000 * this.host.clock.rate);
  }

  /** The names of the node's classes. */
  get classes(): string[] {
    return this.catalog.classes.slice(1).map((layout) => layout.name);
  }

  private get catalog(): Catalog {
    return (this.welcome as Welcome).catalog;
  }

  /**
   * Returns the objects of a class, and sets its hooks if there are any. `spawn` runs at once for the objects
   * that the client has already. A class that the node does not have has no objects.
   */
  mirror<K extends Name<Types>>(className: K, hooks?: Hooks<Types[K]>): Objects<Types[K]> {
    const { world } = this.host;
    const objects = world.objectsOf(className) as Objects<Types[K]>;
    if (!hooks) return objects;
    objects.hooks = hooks;
    for (const object of objects) {
      object.trail = undefined;
      object.remember();
      world.noteReferences(object);
      guarded(hooks.spawn, object);
    }
    return objects;
  }

  /** The object with this id, of any class, if the client has it. */
  get(id: number): Entity | undefined {
    return this.host.world.byId.get(id);
  }

  /** Calls `arrived` once, when the client has the object: at once if it does already. It returns how to cancel. */
  whenArrived(id: number, arrived: (object: Entity) => void): () => void {
    const object = this.get(id);
    if (!object) return this.host.world.wait(id, (target) => arrived(target));
    arrived(object);
    return () => {};
  }

  /** The static object with this id in the level, if the client has it, or "gone" if it is destroyed. */
  static(staticId: bigint): Entity | "gone" | undefined {
    const known = this.host.world.statics.get(staticId);
    return known?.gone ? "gone" : known && this.get(known.id);
  }

  /** Sets what is done with each message of a type. `on` is the object that it addresses, if any. */
  on<K extends Name<Types>>(type: K, handle: (message: Types[K], on: Entity | undefined) => void): void {
    this.handlers.set(type, handle);
  }

  /**
   * Sends a message, perhaps on an object that the player owns. Fields that are left out are zero. It returns
   * false if the node has no such type, as after a patch, or if there is no connection just now.
   */
  send<K extends Name<Types>>(type: K, message: Partial<Types[K]>, on?: Entity): boolean {
    const found = this.catalog.messages.find(({ name, toNode, input }) => name === type && toNode && !input);
    if (!found) return false;
    if (on && !on.owned) throw new TypeError(`${type} is on object ${on.id}, which the player does not own`);
    const { maxMessageBytes: most } = this.catalog;
    const check = (size: number): void => {
      if (size > most) throw new RangeError(`${type} is past the node's limit of ${most} bytes, MaxMessageBytes`);
    };
    let spent = 0;
    const row = toRow(found, message, false, (bytes) => {
      spent += bytes;
      check(spent);
    });
    check(found.size + sizeOf(found, row));
    const bytes = encodeMessage(found, on?.id ?? 0, row);
    if (found.delivery === unreliable && bytes.length > maxSegment) {
      throw new RangeError(`${type} is unreliable, and past the limit of ${maxSegment} bytes`);
    }
    const link = this.sending();
    link?.send(found, bytes);
    return !!link;
  }

  /**
   * Has `update` call `sample` once for each of the node's ticks, early enough for the result to be there in
   * time. A number that is out of range is clamped, and a NaN is zero.
   */
  sendInputs<K extends Name<Types>>(type: K, sample: () => Partial<Types[K]>): Inputs<Types[K]> {
    if (this.inputs) throw new TypeError("the client is sending inputs already");
    const found = this.catalog.messages.find(({ name, input }) => name === type && input);
    if (!found) throw new TypeError(`the node takes no input called ${type}`);
    const predicted = (name: string): boolean => this.catalog.classes.some((c) => c.name === name && c.predicted);
    const inputs = new Inputs(found, sample, predicted);
    this.inputs = inputs;
    return inputs;
  }

  /** Tells the node that the client has loaded or unloaded a streamed level. */
  setLevelLoaded(name: string, loaded: boolean): void {
    const note = encodeNote(loaded ? Control.LevelLoaded : Control.LevelUnloaded, 0, name);
    this.tell(note);
    if (loaded) this.levels.set(name, note);
    else this.levels.delete(name); // a new connection starts with none
  }

  /** Tells the node that the game could not make its own counterpart of an object. `why` is cut to 512 bytes. */
  spawnFailed(object: Entity, why: string): void {
    this.tell(encodeNote(Control.SpawnFailed, fromId(object.id), clip(why, maxNoteText)));
  }

  /** Moves a spectator's view to a point, and multiplies every cull distance by `scale`. */
  setView({ x, y, z }: Vec3, scale = 1): void {
    if (!(Math.hypot(x, y, z) < 1e18 && scale >= 1e-3 && scale <= 1e3)) {
      throw new RangeError("a view needs a finite point, and a scale from 0.001 to 1000");
    }
    this.tell(encodeNote(Control.View, 0, [x, y, z, scale].join(" ")));
  }

  /** Takes a replay to so many milliseconds from its start, for all who watch it. */
  seek(millis: number): void {
    this.tell(encodeNote(Control.Seek, natural(millis, "the time")));
  }

  /** Sets how many seconds of a replay pass in a second, for all who watch it. Zero pauses it. */
  setSpeed(speed: number): void {
    this.tell(encodeNote(Control.Speed, natural(1000 * speed, "the speed")));
  }

  private tell(note: Bytes): void {
    this.sending()?.push(control, note);
  }

  /** @internal The link for something that the game sends, unless it is to be lost. */
  protected sending(): Link | undefined {
    return this.link?.slots && this.link;
  }

  /** @internal Starts a connection from nothing. */
  attach(): Link {
    this.detach();
    this.link = new Link(this.host, !!this.welcome);
    return this.link;
  }

  /** @internal */
  detach(): void {
    this.heard = this.tick;
    this.link = undefined;
  }

  /** @internal */
  protected welcomed(welcome: Welcome): void {
    const old = this.slots;
    this.slots = this.link?.slots;
    this.welcome = welcome;
    this.player = welcome.player;
    if (!old) return;
    for (const note of this.levels.values()) this.tell(note);
    old.clear();
    guarded(this.onResume);
  }

  /** @internal Moves on to a frame. */
  advance(now: number): void {
    const { clock } = this.host;
    if (!this.link?.slots) return;
    clock.advance(now, this.tick);
    // Inputs come first, since they say what was last drawn.
    this.inputs?.update(clock, this.tick);
    clock.advanceRender();
  }

  /** @internal The packets to send now. */
  poll(now: number): Bytes[] {
    return this.link?.poll(now, this.link.slots && this.inputs?.write(this.host.clock, this.tick, now)) ?? [];
  }
}
