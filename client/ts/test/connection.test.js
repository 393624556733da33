// The choice of a transport, with sockets that are made up.

import assert from "node:assert/strict";
import { test } from "node:test";
import { concat } from "../dist/bits.js";
import { Connection } from "../dist/connection.js";

/** Returns the transport that is in use after a long wait for the node's answer. */
async function transportAfterWaiting(t, { sendsCookie }) {
  let [hellos, wake] = [0];
  const transport = (name) => ({
    name,
    open(_, events) {
      events.opened();
      return {
        send(hello) {
          if (++hellos === 1 && sendsCookie) events.received(concat([2], hello.subarray(17, 33), Array(16).fill(7)));
          else wake();
        },
        close() {},
      };
    },
  });
  const transports = [transport("first"), transport("second")];
  const join = { nodeKey: new Uint8Array(32).fill(9), token: "token" };
  const connection = new Connection(transports, join, { bytesReceived: 0, bytesSent: 0 }, { failed: assert.fail });
  t.after(() => connection.close());
  await new Promise((resolve) => {
    wake = resolve;
  });
  connection.poll(performance.now() + 5000);
  return transports[0].name;
}

test("a transport that is silent gives way to the next", async (t) => {
  assert.equal(await transportAfterWaiting(t, { sendsCookie: false }), "second");
});

test("a transport that has reached the node is kept while the node is slow to admit", async (t) => {
  assert.equal(await transportAfterWaiting(t, { sendsCookie: true }), "first");
});
