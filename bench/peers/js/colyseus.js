// Colyseus sends each client the changes to the actors in its StateView.

import { Decoder, Encoder, StateView, schema, t } from "@colyseus/schema";
import { Grid } from "./grid.js";
import { quantise } from "./scene.js";

/** @import { Peer, Server } from "./peer.js" */
/** @import { Frame, Settings } from "./scene.js" */

const Actor = schema({ x: t.uint16(), y: t.uint16(), z: t.uint16(), yaw: t.uint16(), health: t.uint8() }, "Actor");
const State = schema({ actors: t.map(Actor).view() }, "State");

/** Room is one game's state and clients. */
class Room {
  /** @param {Settings} settings */
  constructor(settings) {
    const { slots, conns } = settings;
    this.settings = settings;
    this.grid = new Grid(settings);
    // Enough for a client that is sent everything at once, so that it never grows.
    Encoder.BUFFER_SIZE = 16 * 1024 + 64 * slots;
    this.state = new State();
    this.encoder = new Encoder(this.state);
    this.cursor = { offset: 0 };
    this.clients = Array.from({ length: conns }, () => ({ view: new StateView(), held: new Int32Array(0), count: 0 }));
    /** @type {InstanceType<typeof Actor>[]} */
    this.actors = new Array(slots);
    this.ids = new Uint32Array(slots);
    /** Whether a slot's actor was spawned or destroyed in this tick. */
    this.replaced = new Uint8Array(slots);
    this.marks = new Int32Array(slots);
    this.mark = 0;
  }

  /** @type {Server["tick"]} */
  tick(frame, packets) {
    const { grid, encoder, cursor, clients } = this;
    this.#write(frame);
    grid.sort(frame);
    let pairs = 0;
    for (let i = 0; i < clients.length; i++) {
      this.#show(clients[i], grid.query(frame, i));
      pairs += clients[i].count;
    }
    cursor.offset = 0;
    encoder.encode(cursor);
    const shared = cursor.offset;
    for (let i = 0; i < clients.length; i++) {
      cursor.offset = shared; // encodeView returns a copy, so each can use the same warm bytes
      packets[i] = encoder.encodeView(clients[i].view, shared, cursor);
    }
    encoder.discardChanges();
    return pairs;
  }

  /**
   * The setters are where Colyseus finds what changed.
   * @param {Frame} frame
   */
  #write({ id, x, y, z, yaw, health }) {
    const { actors, ids, replaced } = this;
    const { stepsPerMetre, stepsPerTurn } = this.settings;
    const stepsPerRadian = stepsPerTurn / (2 * Math.PI);
    for (let slot = 0; slot < id.length; slot++) {
      replaced[slot] = +(id[slot] !== ids[slot]);
      if (replaced[slot]) this.#replace(slot, id[slot]);
      if (id[slot] === 0) continue;
      const actor = actors[slot];
      actor.x = quantise(x[slot], stepsPerMetre, 0xffff);
      actor.y = quantise(y[slot], stepsPerMetre, 0xffff);
      actor.z = quantise(z[slot], stepsPerMetre, 0xffff);
      actor.yaw = quantise(yaw[slot], stepsPerRadian, stepsPerTurn - 1);
      actor.health = health[slot] & 0xff;
    }
  }

  /**
   * @param {number} slot
   * @param {number} id
   */
  #replace(slot, id) {
    if (this.ids[slot] !== 0) this.state.actors.delete(String(this.ids[slot]));
    this.ids[slot] = id;
    if (id === 0) return;
    this.actors[slot] = new Actor();
    this.state.actors.set(String(id), this.actors[slot]);
  }

  /**
   * Tells a view only of who entered and left. A destroyed actor has left every view already.
   * @param {Room["clients"][number]} client
   * @param {number} count of the grid's hits
   */
  #show(client, count) {
    const { actors, marks, replaced } = this;
    const { view, held } = client;
    const { hits } = this.grid;
    const was = ++this.mark;
    const is = ++this.mark;
    for (let i = 0; i < client.count; i++) {
      if (!replaced[held[i]]) marks[held[i]] = was;
    }
    for (let i = 0; i < count; i++) {
      if (marks[hits[i]] !== was) view.add(actors[hits[i]]);
      marks[hits[i]] = is;
    }
    for (let i = 0; i < client.count; i++) {
      if (marks[held[i]] === was) view.remove(actors[held[i]]);
    }
    if (count > held.length) client.held = new Int32Array(2 * count);
    for (let i = 0; i < count; i++) client.held[i] = hits[i];
    client.count = count;
  }
}

/** @type {Peer["newServer"]} */
export function newServer({ settings }) {
  let room = new Room(settings);
  return {
    restart() {
      room = new Room(settings);
    },
    tick: (frame, packets) => room.tick(frame, packets),
  };
}

/** @type {Peer["newClient"]} */
export function newClient() {
  const state = new State();
  const decoder = new Decoder(state);
  return {
    decode: (packet) => decoder.decode(packet),
    mirror() {
      const mirror = new Map();
      state.actors.forEach((actor, id) => {
        mirror.set(Number(id), actor);
      });
      return mirror;
    },
  };
}
