// The notation of docs/protocol.md. A Reader never reads past its end: it throws.

import { malformed } from "./reason.js";

export type Bytes = Uint8Array<ArrayBuffer>;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export const toBytes = (text: string): Bytes => encoder.encode(text) as Bytes;
/** As much of a text as fits in so many bytes, in whole characters. */
export const clip = (text: string, bytes: number): string =>
  text.slice(0, encoder.encodeInto(text, new Uint8Array(bytes)).read);
export const toText = (bytes: Uint8Array): string => decoder.decode(bytes);

export const fold = (v: number): number => ((v << 1) ^ (v >> 31)) >>> 0;
export const unfold = (n: number): number => (n >>> 1) ^ -(n & 1);

// An id has up to 54 bits, which a number holds exactly only if the upper half is taken as negative.
export const toId = (wide: bigint): number => Number(BigInt.asIntN(54, wide));
export const fromId = (id: number): bigint => BigInt.asUintN(54, BigInt(id));

export function concat(...parts: ArrayLike<number>[]): Bytes {
  const all = new Uint8Array(parts.reduce((n, part) => n + part.length, 0));
  let at = 0;
  for (const part of parts) {
    all.set(part, at);
    at += part.length;
  }
  return all;
}

export function same(a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** The bits that one look at four bytes is sure to have. */
const peekBits = 25;
const longestNum = 55;

export class Reader {
  private at = 0;
  private readonly end: number;

  constructor(private readonly bytes: Uint8Array) {
    this.end = 8 * bytes.length;
  }

  get left(): number {
    return this.end - this.at;
  }

  private peek(): number {
    const b = this.bytes;
    const i = this.at >>> 3;
    if (i + 3 >= b.length) return this.peekAtEnd(i);
    return (b[i] | (b[i + 1] << 8) | (b[i + 2] << 16) | (b[i + 3] << 24)) >> (this.at & 7);
  }

  // A read out of bounds would do, but makes the engine give up its fast code.
  private peekAtEnd(first: number): number {
    let word = 0;
    for (let i = this.bytes.length - 1; i >= first; i--) word = (word << 8) | this.bytes[i];
    return word >> (this.at & 7);
  }

  private skip(bits: number): void {
    this.at += bits;
    if (this.at > this.end) malformed("a packet or message that is cut short");
  }

  /** Exact up to 53 bits. */
  u(bits: number): number {
    if (bits > peekBits) return this.u(16) + this.u(bits - 16) * 0x10000;
    const value = this.peek() & ((1 << bits) - 1);
    this.skip(bits);
    return value;
  }

  wide(bits: number): bigint {
    return BigInt(this.u(32)) | (BigInt(this.u(bits - 32)) << 32n);
  }

  num(order: number): number {
    const word = this.peek();
    const zeros = 31 - Math.clz32(word & -word);
    const bits = zeros + order;
    if (zeros < 0 || zeros + bits >= peekBits) return this.longNum(order);
    this.skip(zeros + 1 + bits);
    return ((word >> (zeros + 1)) & ((1 << bits) - 1)) + (1 << bits) - (1 << order);
  }

  private width(order: number): number {
    let bits = order;
    while (!this.u(1)) if (++bits > longestNum) malformed("a number that is too long");
    return bits;
  }

  private longNum(order: number): number {
    const bits = this.width(order);
    return this.u(bits) + 2 ** bits - 2 ** order;
  }

  /** An id with no bit before it. */
  bareId(): number {
    const bits = this.width(12);
    if (bits > 51) return toId(this.wide(bits) + (1n << BigInt(bits)) - 4096n);
    return this.u(bits) + (bits < 30 ? 1 << bits : 2 ** bits) - 4096;
  }

  /** Zero is no object. */
  id(): number {
    return this.u(1) ? this.bareId() : 0;
  }

  blob(): Bytes {
    const length = this.num(4);
    if (8 * length > this.left) malformed("a blob that is cut short");
    const blob = new Uint8Array(length);
    for (let i = 0; i < length; i++) blob[i] = this.u(8);
    return blob;
  }
}

export class Writer {
  private bytes = new Uint8Array(64);
  /** The bits written. */
  length = 0;

  /** Writes the low bits of a value, at most 32. */
  u(bits: number, value: number): this {
    if (this.length + bits > 8 * this.bytes.length) this.bytes = concat(this.bytes, new Uint8Array(this.bytes.length));
    for (let done = 0; done < bits; ) {
      const take = Math.min(bits - done, 8 - (this.length & 7));
      this.bytes[this.length >>> 3] |= ((value >>> done) & ((1 << take) - 1)) << (this.length & 7);
      this.length += take;
      done += take;
    }
    return this;
  }

  num(order: number, value: number | bigint): this {
    const shifted = BigInt(value) + (1n << BigInt(order));
    const bits = shifted.toString(2).length - 1;
    for (let i = order; i < bits; i++) this.u(1, 0);
    return this.u(1, 1)
      .u(Math.min(bits, 32), Number(shifted & 0xffffffffn))
      .u(Math.max(bits - 32, 0), Number(shifted >> 32n));
  }

  id(id: number): this {
    return id ? this.u(1, 1).num(12, fromId(id)) : this.u(1, 0);
  }

  blob(blob: Uint8Array): this {
    this.num(4, blob.length);
    for (const byte of blob) this.u(8, byte);
    return this;
  }

  append(other: Writer): this {
    for (let at = 0; at < other.length; at += 8) this.u(Math.min(8, other.length - at), other.bytes[at >>> 3]);
    return this;
  }

  finish(): Bytes {
    return this.bytes.slice(0, (this.length + 7) >>> 3);
  }
}
