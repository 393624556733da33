// node decode.js PEER SETTINGS plays a capture to a peer's clients. It fails if a mirror is wrong after
// any tick, and otherwise prints as JSON how long a client took over each measured tick.

import { loadCapture } from "./capture.js";
import { fault } from "./check.js";
import { Scene } from "./scene.js";

/** @type {import("./peer.js").Peer} */
const peer = await import(`./${process.argv[2]}.js`);
const scene = new Scene(process.argv[3]);
const { warmUp, checked } = scene.settings;
const capture = loadCapture(scene.settings);

/**
 * Plays the capture to new clients, and returns the microseconds that one took over each tick.
 * @param {(clients: import("./peer.js").Client[], tick: number) => void} [afterTick]
 */
function play(afterTick) {
  const clients = checked.map(() => peer.newClient(scene));
  return capture.map((packets, tick) => {
    const start = performance.now();
    for (const { client, bytes } of packets) clients[client].decode(bytes);
    const took = performance.now() - start;
    afterTick?.(clients, tick);
    return (1000 * took) / clients.length;
  });
}

play((clients, tick) => {
  const frame = scene.at(tick);
  for (const [i, client] of checked.entries()) {
    const wrong = fault(scene.settings, frame, client, clients[i].mirror(frame), peer.blur ?? 0);
    if (wrong) {
      console.error(`client ${client} is wrong at tick ${tick}: ${wrong}`);
      process.exit(1);
    }
  }
});
play(); // so that the JIT has settled on the code without the check
console.log(JSON.stringify({ micros: play().slice(warmUp + 1) }));
