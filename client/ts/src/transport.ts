// The ways for datagrams to travel in a browser. Each carries the same bytes, and drops what it has
// no room for, as a network would.

import type { Bytes } from "./bits.js";
import type { Join } from "./join.js";

export type TransportName = "webtransport" | "websocket" | "udp";

export interface Socket {
  /** What is sent before it has opened is lost. */
  send(datagram: Bytes): void;
  close(): void;
}

export interface SocketEvents {
  opened(): void;
  received(datagram: Bytes): void;
  closed(why: string): void;
}

export interface Transport {
  name: TransportName;
  /** Says why it cannot be used, if it cannot. */
  lacks(join: Join): string | undefined;
  open(join: Join, events: SocketEvents): Socket;
}

export const describe = (error: unknown): string => (error instanceof Error ? error.message : String(error));

const lacks = (url: string | undefined, key: string, api: string): string | undefined =>
  !url ? `the join string has no ${key}=` : api in globalThis ? undefined : `there is no ${api} here`;

/** Opens a socket. A transport that throws, as for a URL that the page may not use, has closed. */
export function openSocket(transport: Transport, join: Join, events: SocketEvents): Socket {
  try {
    return transport.open(join, events);
  } catch (error) {
    events.closed(describe(error));
    return { send() {}, close() {} };
  }
}

const queuedDatagrams = 256;

export const webTransport: Transport = {
  name: "webtransport",
  lacks: (join) => lacks(join.webTransport, "wt", "WebTransport"),
  open(join, events) {
    const hashes = join.certificates.map((value) => ({ algorithm: "sha-256", value }));
    const session = new WebTransport(
      join.webTransport as string,
      hashes.length ? { serverCertificateHashes: hashes } : {},
    );
    // The standard has replaced `writable`, and browsers have one or the other.
    const datagrams = session.datagrams as WebTransportDatagramDuplexStream & { createWritable?(): WritableStream };
    let writer: WritableStreamDefaultWriter | undefined;
    const run = async (): Promise<void> => {
      await session.ready;
      datagrams.incomingHighWaterMark = queuedDatagrams;
      // At the default of 1, a page that is busy drawing sends one datagram a frame, and falls ever further behind.
      datagrams.outgoingHighWaterMark = queuedDatagrams;
      writer = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
      events.opened();
      const reader = datagrams.readable.getReader();
      for (let next = await reader.read(); !next.done; next = await reader.read()) events.received(next.value);
    };
    session.closed.catch(() => {}); // it fails `ready` or the reader too
    run().then(
      () => events.closed("it was closed"),
      (error) => events.closed(describe(error)),
    );
    let written: Promise<unknown> = Promise.resolve();
    return {
      send(datagram) {
        if (writer && (writer.desiredSize ?? 0) > -queuedDatagrams) written = writer.write(datagram).catch(() => {});
      },
      close: () => void written.then(() => session.close()).catch(() => {}),
    };
  },
};

export const webSocket: Transport = {
  name: "websocket",
  lacks: (join) => lacks(join.webSocket, "ws", "WebSocket"),
  open(join, events) {
    const socket = new WebSocket(join.webSocket as string);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => events.opened();
    socket.onmessage = ({ data }) => data instanceof ArrayBuffer && events.received(new Uint8Array(data));
    socket.onclose = ({ code, reason }) => events.closed(`it was closed with code ${code} ${reason}`.trim());
    return {
      send(datagram) {
        if (socket.readyState === socket.OPEN && socket.bufferedAmount < 64 << 10) socket.send(datagram);
      },
      close: () => socket.close(),
    };
  },
};
