// One reliable channel, both ways: a stream of messages, cut into segments that are repeated until
// they are acknowledged.

import { type Bytes, concat, type Reader, Writer } from "./bits.js";
import { malformed } from "./reason.js";

export const enum Section {
  End,
  Record,
  Motion,
  Segment,
  SegmentAck,
  Unreliable,
  Close,
  Extension,
}

export const section = (kind: Section): Writer => new Writer().u(3, kind);

/** How far a 16-bit number is ahead of another, which may be whole. */
export const ahead = (a: number, b: number): number => ((a - b) << 16) >> 16;

export const maxSegment = 1155;
const window = 64;
const ackRepeats = 3;

interface Segment {
  bytes: Bytes;
  sends: number;
  sentAt: number;
  held: boolean;
}

export class Sender {
  /** The bytes that are not yet acknowledged. */
  backlog = 0;
  private readonly waiting: Bytes[] = [];
  private readonly flying: Segment[] = [];
  private first = 0;
  /** A smoothed round trip, in milliseconds. */
  private delay = 150;

  constructor(private readonly channel: number) {}

  push(message: Bytes): void {
    const length: number[] = [];
    let n = message.length;
    for (; n > 127; n >>>= 7) length.push(n | 128);
    this.waiting.push(concat(length, [n], message));
    this.backlog += length.length + 1 + message.length;
  }

  /** Yields the segments that are due. Each counts as sent once it is yielded. */
  *due(now: number): Generator<Writer> {
    for (let i = 0; i < this.flying.length || (i < window && this.cut()); i++) {
      const segment = this.flying[i];
      // The oldest is repeated even if it is held, in case the ack that took it was lost.
      if (segment.sends && ((segment.held && i > 0) || now - segment.sentAt < 1.5 * this.delay + 20)) continue;
      segment.sends++;
      segment.sentAt = now;
      yield section(Section.Segment)
        .u(2, this.channel)
        .u(16, this.first + i)
        .blob(segment.bytes);
    }
  }

  private cut(): boolean {
    const { waiting } = this;
    let [whole, room] = [0, maxSegment];
    while (whole < waiting.length && waiting[whole].length <= room) room -= waiting[whole++].length;
    const pieces = waiting.splice(0, whole);
    if (waiting.length) {
      pieces.push(waiting[0].subarray(0, room));
      waiting[0] = waiting[0].subarray(room);
    }
    return pieces.length > 0 && this.flying.push({ bytes: concat(...pieces), sends: 0, sentAt: 0, held: false }) > 0;
  }

  readAck(r: Reader, now: number): void {
    const taken = ahead(r.u(16), this.first);
    const count = r.u(7);
    if (count > window || taken > this.flying.length) malformed("an ack of what was never sent");
    for (let i = 0; i < taken; i++) this.arrived(this.flying[i], now);
    for (let i = 0; i < count; i++) if (r.u(1)) this.arrived(this.flying[taken + i], now);
    for (const { bytes } of this.flying.splice(0, taken)) {
      this.backlog -= bytes.length;
      this.first++;
    }
  }

  private arrived(segment: Segment | undefined, now: number): void {
    if (!segment || segment.held) return;
    segment.held = true;
    // Of a repeated segment it is not known which copy arrived, so the wait only grows.
    if (segment.sends === 1) this.delay += (now - segment.sentAt - this.delay) / 8;
    else this.delay = Math.min(this.delay * 1.05, 1000);
  }
}

export class Receiver {
  private next = 0;
  private readonly held = new Map<number, Bytes>();
  private acksOwed = 0;
  /** The message that is arriving, once its length has. */
  private message: Bytes | undefined;
  private length = 0;
  /** The bytes read so far, of the length or of the message. */
  private got = 0;

  constructor(private readonly channel: number) {}

  readSegment(r: Reader): void {
    const place = ahead(r.u(16), this.next);
    const bytes = r.blob();
    if (place >= 0 && place < window) this.held.set(this.next + place, bytes);
    this.acksOwed = ackRepeats;
  }

  /** Takes the segments that are next in line, and hands over each message that they complete. */
  drain(maxBytes: number, deliver: (message: Bytes) => void): void {
    for (let bytes = this.held.get(this.next); bytes; bytes = this.held.get(this.next)) {
      this.held.delete(this.next++);
      for (let at = 0; at < bytes.length; ) {
        if (this.message) {
          const piece = bytes.subarray(at, at + this.length - this.got);
          this.message.set(piece, this.got);
          this.got += piece.length;
          at += piece.length;
        } else {
          this.length += (bytes[at] & 127) * 128 ** this.got++;
          if (this.length > maxBytes || this.got > 5) malformed("a reliable message that is too long");
          if (bytes[at++] > 127) continue;
          this.message = new Uint8Array(this.length);
          this.got = 0;
        }
        if (this.got < this.length) continue;
        const { message } = this;
        this.message = undefined;
        this.length = this.got = 0;
        deliver(message);
      }
    }
  }

  /** The ack for the next packet, if one is owed. */
  ack(): Writer | undefined {
    if (!this.acksOwed) return undefined;
    this.acksOwed--;
    const count = Math.max(this.next - 1, ...this.held.keys()) - this.next + 1;
    const w = section(Section.SegmentAck).u(2, this.channel).u(16, this.next).u(7, count);
    for (let i = 0; i < count; i++) w.u(1, +this.held.has(this.next + i));
    return w;
  }
}
