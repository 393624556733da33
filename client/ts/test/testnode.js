// Runs internal/sim/testnode, and puts a bad link between it and a client. All is on loopback.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { seeded } from "./random.js";

const cwd = fileURLToPath(new URL("../../../internal/sim/testnode", import.meta.url));
const program = fileURLToPath(new URL("../node_modules/.cache/testnode.exe", import.meta.url));
execFileSync("go", ["build", "-o", program], { cwd, stdio: "inherit" });

/** Starts a node that lasts as long as the test. */
export function startNode(t, ...flags) {
  const child = spawn(program, flags, { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const stop = async () => {
    child.stdin.end();
    assert.deepEqual(await exited, [0, null]);
  };
  t.after(stop);
  return {
    stop,
    async invite(player, claims) {
      child.stdin.write(`${JSON.stringify({ player, claims })}\n`);
      return (await lines.next()).value;
    },
  };
}

export async function until(done, what = `${done}`) {
  for (const deadline = Date.now() + 40_000; !(await done()); await sleep(10)) {
    assert(Date.now() < deadline, `it never came to ${what}`);
  }
}

/**
 * Relays a join string's UDP. Set `loss` and `jitter` at any time, or `muted` to lose all that the client sends.
 * `move` gives the client a new address.
 */
export async function relay(t, join) {
  const { port } = new URL(join);
  const random = seeded(1);
  const front = createSocket("udp4");
  const link = { loss: 0, jitter: 0, muted: false, join: "", move };
  let [back, client, closed] = [];
  const carry = (send) => {
    for (let copies = random() < link.loss / 2 ? 2 : 1; copies > 0; copies--) {
      if (random() >= link.loss) setTimeout(() => closed || send(), random() * link.jitter);
    }
  };
  function move() {
    back?.close();
    back = createSocket("udp4").bind(0, "127.0.0.1");
    back.on("message", (datagram) => carry(() => front.send(datagram, client.port, client.address)));
  }
  move();
  front.on("message", (datagram, from) => {
    client = from;
    if (!link.muted) carry(() => back.send(datagram, +port, "127.0.0.1"));
  });
  await once(front.bind(0, "127.0.0.1"), "listening");
  t.after(() => {
    closed = true;
    front.close();
    back.close();
  });
  link.join = join.replace(`:${port}/`, `:${front.address().port}/`).split("?")[0];
  return link;
}
