// The handshake and the session of docs/connections.md, on Web Crypto. It is handed bytes, and has no
// socket or clock.

import { type Bytes, concat, same, toBytes, toText } from "./bits.js";
import { Reason } from "./reason.js";

const enum Type {
  Hello = 1,
  Cookie,
  Answer,
  Data,
  Challenge,
  Response,
  Refusal,
}

export const maxDatagram = 1200;
const version = [0, 1];
const headerBytes = 13;
const tagBytes = 16;
const replayWindow = 2048;
const x25519 = { name: "X25519" };
const none = new Uint8Array();

const bytes = async (result: Promise<ArrayBuffer>): Promise<Bytes> => new Uint8Array(await result);
const hash = (...parts: Bytes[]): Promise<Bytes> => bytes(crypto.subtle.digest("SHA-256", concat(...parts)));
const aesKey = (raw: Bytes): Promise<CryptoKey> =>
  crypto.subtle.importKey("raw", raw, "AES-GCM", false, ["encrypt", "decrypt"]);

const encrypt = (key: CryptoKey, iv: Bytes, additionalData: Bytes, plain: Bytes): Promise<Bytes> =>
  bytes(crypto.subtle.encrypt({ name: "AES-GCM", iv, additionalData }, key, plain));
const decrypt = (key: CryptoKey, iv: Bytes, additionalData: Bytes, sealed: Bytes): Promise<Bytes | undefined> =>
  bytes(crypto.subtle.decrypt({ name: "AES-GCM", iv, additionalData }, key, sealed)).catch(() => undefined);

/** Noise's HKDF is that of RFC 5869, with the chaining key as the salt and no info. */
async function derive(salt: Bytes, secret: Bytes): Promise<[Bytes, Bytes]> {
  const key = await crypto.subtle.importKey("raw", secret, "HKDF", false, ["deriveBits"]);
  const both = await bytes(crypto.subtle.deriveBits({ name: "HKDF", hash: "SHA-256", salt, info: none }, key, 512));
  return [both.subarray(0, 32), both.subarray(32)];
}

/** Noise's MixKey of a Diffie-Hellman: the next chaining key, and the cipher's. */
async function mix(chain: Bytes, own: CryptoKey, other: Bytes): Promise<[Bytes, CryptoKey]> {
  const theirs = await crypto.subtle.importKey("raw", other, x25519, false, []);
  const [next, key] = await derive(
    chain,
    await bytes(crypto.subtle.deriveBits({ ...x25519, public: theirs }, own, 256)),
  );
  return [next, await aesKey(key)];
}

export class Handshake {
  private cookie = new Uint8Array(16);

  private constructor(
    private readonly ephemeral: CryptoKey,
    private readonly message: Bytes,
    private readonly chain: Bytes,
    private readonly transcript: Bytes,
  ) {}

  /** `pair` is for tests. */
  static async start(nodeKey: Bytes, token: string, pair?: CryptoKeyPair): Promise<Handshake> {
    const { privateKey, publicKey } =
      pair ?? ((await crypto.subtle.generateKey(x25519, false, ["deriveBits"])) as CryptoKeyPair);
    const own = await bytes(crypto.subtle.exportKey("raw", publicKey));
    const name = concat(toBytes("Noise_NK_25519_AESGCM_SHA256"), [0, 0, 0, 0]);
    const transcript = await hash(await hash(await hash(name, toBytes("repnode")), nodeKey), own);
    const [chain, key] = await mix(name, privateKey, nodeKey);
    const request = await encrypt(key, new Uint8Array(12), transcript, concat(version, toBytes(token)));
    return new Handshake(privateKey, concat(own, request), chain, await hash(transcript, request));
  }

  get hello(): Bytes {
    return concat([Type.Hello], this.cookie, this.message);
  }

  get hasCookie(): boolean {
    return this.cookie.some(Boolean);
  }

  /** Returns the session, or true if there is a new hello to send at once. A refusal is thrown. */
  async receive(datagram: Bytes): Promise<Session | boolean> {
    if (!same(datagram.subarray(1, 17), this.message.subarray(0, 16))) return false;
    const body = datagram.slice(17);
    if (datagram[0] === Type.Cookie && body.length === 16 && !same(body, this.cookie)) {
      this.cookie = body;
      return true;
    }
    if (datagram[0] !== Type.Answer) return false;
    const theirs = body.subarray(0, 32);
    const mixed = await mix(this.chain, this.ephemeral, theirs).catch(() => undefined);
    if (!mixed) return false;
    const verdict = await decrypt(mixed[1], new Uint8Array(12), await hash(this.transcript, theirs), body.subarray(32));
    if (!verdict) return false;
    if (verdict[0] || verdict.length !== 5) throw new Reason("refused", toText(verdict.subarray(1)));
    const [sending, receiving] = await derive(mixed[0], none);
    return new Session(verdict.subarray(1), await aesKey(sending), await aesKey(receiving));
  }
}

const nonce = (header: Bytes): Bytes => concat([+(header[0] === Type.Challenge), 0, 0, 0], header.subarray(5));

export class Session {
  private counter = 0n;
  private newest = 0;
  /** Each counter that has been seen, at its place modulo the window. */
  private readonly seen = new Float64Array(replayWindow).fill(-1);

  constructor(
    private readonly id: Bytes,
    private readonly sending: CryptoKey,
    private readonly receiving: CryptoKey,
  ) {}

  async seal(plain: Bytes, type = Type.Data): Promise<Bytes> {
    const header = concat([type], this.id, new Uint8Array(8));
    new DataView(header.buffer).setBigUint64(5, this.counter++);
    return concat(header, await encrypt(this.sending, nonce(header), header, plain));
  }

  /** Calls may overlap. A datagram that is to be ignored gives nothing. */
  async open(datagram: Bytes): Promise<{ packet?: Bytes; reply?: Bytes; refusal?: Reason }> {
    const header = datagram.slice(0, headerBytes);
    const type = header[0];
    const known = type === Type.Data || type === Type.Challenge || type === Type.Refusal;
    if (!known || datagram.length < headerBytes + tagBytes || !same(header.subarray(1, 5), this.id)) return {};
    const packet = await decrypt(this.receiving, nonce(header), header, datagram.subarray(headerBytes));
    if (!packet) return {};
    if (type === Type.Challenge) return { reply: await this.seal(header.subarray(5), Type.Response) };

    const counter = Number(new DataView(header.buffer).getBigUint64(5));
    const place = counter % replayWindow;
    if (!Number.isSafeInteger(counter) || counter <= this.newest - replayWindow || this.seen[place] === counter)
      return {};
    this.seen[place] = counter;
    this.newest = Math.max(this.newest, counter);
    return type === Type.Refusal ? { refusal: new Reason("refused", toText(packet)) } : { packet };
  }
}
