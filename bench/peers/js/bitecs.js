// bitECS sends each client a full snapshot of what it sees. Entities are slots.

import { createSoADeserializer, createSoASerializer } from "bitecs/serialization";
import { Grid } from "./grid.js";
import { quantise } from "./scene.js";

/** @import { Peer } from "./peer.js" */

/**
 * One component, since each repeats the entity's four bytes.
 * @param {number} slots
 */
function newActors(slots) {
  const column = () => new Uint16Array(slots);
  return { x: column(), y: column(), z: column(), yaw: column(), health: new Uint8Array(slots) };
}

/** @type {Peer["newServer"]} */
export function newServer({ settings }) {
  const { slots, conns, stepsPerMetre, stepsPerTurn } = settings;
  const stepsPerRadian = stepsPerTurn / (2 * Math.PI);
  const actors = newActors(slots);
  const grid = new Grid(settings);
  // Without diffing a serializer has no state, so one can serve all clients from one warm buffer.
  const serialize = createSoASerializer([actors], { buffer: new ArrayBuffer(16 * slots) });
  // It only indexes its argument, so the hits need no copying to an array.
  const firstHits = /** @type {number[][]} */ (
    /** @type {unknown} */ (Array.from({ length: slots + 1 }, (_, count) => grid.hits.subarray(0, count)))
  );
  return {
    restart() {},
    tick(frame, packets) {
      for (let slot = 0; slot < slots; slot++) {
        actors.x[slot] = quantise(frame.x[slot], stepsPerMetre, 0xffff);
        actors.y[slot] = quantise(frame.y[slot], stepsPerMetre, 0xffff);
        actors.z[slot] = quantise(frame.z[slot], stepsPerMetre, 0xffff);
        actors.yaw[slot] = quantise(frame.yaw[slot], stepsPerRadian, stepsPerTurn - 1);
        actors.health[slot] = frame.health[slot];
      }
      grid.sort(frame);
      let pairs = 0;
      for (let client = 0; client < conns; client++) {
        const count = grid.query(frame, client);
        packets[client] = serialize(firstHits[count]);
        pairs += count;
      }
      return pairs;
    },
  };
}

/** No yaw has this value, so it tells which entities a snapshot left out. */
const unsent = 0xffff;

/** @type {Peer["newClient"]} */
export function newClient({ settings }) {
  const actors = newActors(settings.slots);
  const { x, y, z, yaw, health } = actors;
  const deserialize = createSoADeserializer([actors]);
  yaw.fill(unsent);
  return {
    decode: (packet) => deserialize(packet.buffer),
    mirror({ id }) {
      const mirror = new Map();
      for (let slot = 0; slot < id.length; slot++) {
        if (yaw[slot] === unsent) continue;
        mirror.set(id[slot], { x: x[slot], y: y[slot], z: z[slot], yaw: yaw[slot], health: health[slot] });
      }
      yaw.fill(unsent);
      return mirror;
    },
  };
}
