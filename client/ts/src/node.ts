// The entry point for Node.js, which adds UDP.

import { createSocket, type Socket } from "node:dgram";
import { lookup } from "node:dns/promises";
import type { Bytes } from "./bits.js";
import { connectBy } from "./client.js";
import type { connect as connectInBrowser } from "./index.js";
import { describe, type Transport, webSocket, webTransport } from "./transport.js";

export * from "./index.js";

const udp: Transport = {
  name: "udp",
  lacks: () => undefined,
  open({ host, port }, events) {
    let socket: Socket | undefined;
    let closed = false;
    const run = async (): Promise<void> => {
      const found = await lookup(host, { all: true });
      const { address, family } = found.find((one) => one.family === 4) ?? found[0];
      if (closed) return;
      const opening = createSocket({ type: family === 6 ? "udp6" : "udp4", recvBufferSize: 1 << 20 });
      // Once it is open an error is a lost datagram, which the protocol mends or times out on.
      opening.on("error", (error) => socket || events.closed(error.message));
      opening.on("message", (datagram) => events.received(new Uint8Array(datagram) as Bytes));
      opening.connect(port, address, (error?: Error) => {
        if (error) events.closed(error.message);
        if (error || closed) return void opening.close();
        socket = opening;
        events.opened();
      });
    };
    run().catch((error) => events.closed(describe(error)));
    return {
      send: (datagram) => closed || socket?.send(datagram),
      close() {
        closed = true;
        setImmediate(() => socket?.close()); // a send leaves on the next turn of the loop
      },
    };
  },
};

export const connect: typeof connectInBrowser = (joinString, options = {}) =>
  connectBy([udp, webTransport, webSocket], joinString, options);
