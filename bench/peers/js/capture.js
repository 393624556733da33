// A capture is the packets that the checked clients were sent. Each is three little-endian uint32s (its
// tick, its client's index among the checked, its length) and its bytes. A client can have any number
// in a tick.

import { readFileSync, writeFileSync } from "node:fs";

/** @import { Settings } from "./scene.js" */

/** @typedef {{ client: number, bytes: Uint8Array<ArrayBuffer> }} Packet */

const headerSize = 12;

/** Capture keeps its packets in one buffer, so that they are no work for the collector of the peer under test. */
export class Capture {
  buffer = Buffer.alloc(0);
  size = 0;

  /**
   * @param {number} tick
   * @param {number} client
   * @param {Uint8Array | ArrayBuffer} packet
   */
  add(tick, client, packet) {
    const end = this.size + headerSize + packet.byteLength;
    if (end > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * end);
    this.buffer.writeUInt32LE(tick, this.size);
    this.buffer.writeUInt32LE(client, this.size + 4);
    this.buffer.writeUInt32LE(packet.byteLength, this.size + 8);
    this.buffer.set(packet instanceof ArrayBuffer ? new Uint8Array(packet) : packet, this.size + headerSize);
    this.size = end;
  }

  /** @param {Settings} settings */
  save({ capture }) {
    writeFileSync(capture, this.buffer.subarray(0, this.size));
  }
}

/**
 * Returns the packets of each tick.
 * @param {Settings} settings
 */
export function loadCapture({ capture, ticks }) {
  const file = readFileSync(capture);
  const packets = Array.from({ length: ticks + 1 }, () => /** @type {Packet[]} */ ([]));
  for (let at = 0; at < file.length; ) {
    const end = at + headerSize + file.readUInt32LE(at + 8);
    const bytes = new Uint8Array(file.subarray(at + headerSize, end));
    packets[file.readUInt32LE(at)].push({ client: file.readUInt32LE(at + 4), bytes });
    at = end;
  }
  return packets;
}
