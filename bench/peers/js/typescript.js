// repnode's own client, below its encryption. typescript.go captures what a node sends it.

/** @import { Peer } from "./peer.js" */

// The core is no part of the package's API, so it is taken from the build, untyped.
const { Core } = await import(new URL("../../../client/ts/dist/core.js", import.meta.url).href);

/** Both ends of a distance are rounded to the centimetre on each axis. */
export const blur = 0.02;

/** @type {Peer["newClient"]} */
export function newClient({ settings: { stepsPerMetre, stepsPerTurn } }) {
  const client = new Core();
  const link = client.attach();
  const actors = client.mirror("Actor");
  return {
    decode: (packet) => link.receive(packet, 0),
    mirror() {
      const mirror = new Map();
      for (const { id, state } of actors) {
        const [x, y, z] = [state.Pos.x, state.Pos.y, state.Pos.z].map((metres) => Math.round(metres * stepsPerMetre));
        mirror.set(id, { x, y, z, yaw: Math.round((state.Yaw / (2 * Math.PI)) * stepsPerTurn), health: state.Health });
      }
      return mirror;
    },
  };
}
