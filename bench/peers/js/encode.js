// node encode.js PEER SETTINGS times a peer's server on a scene, saves a capture, and prints its figures as JSON.

import { Capture } from "./capture.js";
import { Scene } from "./scene.js";

/** @type {import("./peer.js").Peer} */
const peer = await import(`./${process.argv[2]}.js`);
const scene = new Scene(process.argv[3]);
const { conns, slots, ticks, warmUp, checked } = scene.settings;

const server = peer.newServer(scene);
const capture = new Capture();
/** @type {(Uint8Array | ArrayBuffer)[]} */
const packets = new Array(conns);

/**
 * @param {number} first tick
 * @param {number} last
 */
function play(first, last) {
  const figures = { micros: /** @type {number[]} */ ([]), pairs: 0, bytes: 0 };
  for (let tick = first; tick <= last; tick++) {
    const frame = scene.at(tick);
    const start = performance.now();
    figures.pairs += server.tick(frame, packets);
    figures.micros.push(1000 * (performance.now() - start));
    for (const packet of packets) figures.bytes += packet.byteLength;
    for (let i = 0; i < checked.length; i++) capture.add(tick, i, packets[checked[i]]);
  }
  return figures;
}

// A small scene's warm-up is over before the JIT has done, so it is played again until this many
// objects, clients and pairs of them have been through.
const enoughForJit = 1_000_000;
const mostWarmUps = 200;
for (let work = 0, warmUps = 1; ; warmUps++) {
  work += play(0, warmUp).pairs + (warmUp + 1) * (slots + conns);
  if (work >= enoughForJit || warmUps === mostWarmUps) break;
  server.restart();
  capture.size = 0;
}
const figures = play(warmUp + 1, ticks);
capture.save(scene.settings);
console.log(JSON.stringify(figures));
