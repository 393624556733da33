// One connection's packets, in plaintext: sections, acks and channels. It is handed time and bytes.

import { answerAudit } from "./audit.js";
import { type Bytes, clip, Reader, toBytes, toText, Writer } from "./bits.js";
import { type Catalog, integer, type MessageType, object, parseCatalog, text, unreliable } from "./catalog.js";
import { ahead, Receiver, Section, Sender, section } from "./channel.js";
import type { Estimator } from "./clock.js";
import { Control, maxNoteText } from "./messages.js";
import type { Entity } from "./objects.js";
import { causes, malformed, Reason } from "./reason.js";
import { copyRow } from "./rows.js";
import { Slots } from "./slots.js";
import { toValue } from "./values.js";
import type { World } from "./world.js";

const enum Extension {
  Ping,
  Pong,
  Inputs,
  Audit,
  Checksums,
}

export const control = 2;
const maxPacket = 1171;
const maxWelcomeValues = 3 << 19;
const maxTokens = 1024;
const maxTickRate = 1000;
const maxWaitingBytes = 4 << 20;
const keepAliveMillis = 200;
/** The packets of segments that leave at once. */
const burst = 16;
/** The audits that are answered between two polls. */
const maxAnswers = 8;

export interface Welcome {
  player: string;
  timeoutMillis: number;
  resume: string;
  resumeMillis: number;
  catalog: Catalog;
}

/** What a client has counted, over all its connections. */
export interface Stats {
  /** From the node, after decryption. */
  packets: number;
  /** Of datagrams, without what the transport adds. */
  bytesReceived: number;
  bytesSent: number;
  /** Packets whose state was older than the mirror's. */
  late: number;
  /** Times that a root object appeared or changed. */
  updates: number;
  /** Messages whose object was not there. */
  cancelled: number;
}

/** What outlives a link. */
export interface Host {
  readonly world: World;
  readonly clock: Estimator;
  readonly stats: Stats;
  welcomed(welcome: Welcome): void;
  deliver(type: MessageType, message: unknown, on: Entity | undefined): void;
}

const micros = (now: number): number => Math.round(now * 1000) >>> 0;

export class Link {
  /** The newest that was heard of. */
  tick = 0;
  slots: Slots | undefined;
  private catalog: Catalog | undefined;
  private readonly senders = [0, 1, control].map((channel) => new Sender(channel));
  private readonly receivers = [0, 1, control].map((channel) => new Receiver(channel));
  private loose: Writer[] = [];
  private looseBytes = 0;
  private answers: Bytes[] = [];
  private newestSeq: number | undefined;
  private acked = 0;
  private mask = 0;
  private owesAck = false;
  private sentAt = -Infinity;
  private pingedAt = -Infinity;

  constructor(
    private readonly host: Host,
    private readonly resumes: boolean,
  ) {}

  /** The bytes of reliable messages that the node has yet to acknowledge. */
  get backlog(): number {
    return this.senders.reduce((sum, sender) => sum + sender.backlog, 0);
  }

  /** Applies a packet, and throws the Reason if it ends the connection. */
  receive(packet: Uint8Array, now: number): void {
    const { clock, stats, world } = this.host;
    const r = new Reader(packet);
    const seq = r.u(16);
    const low = r.u(16);
    if (this.newestSeq === undefined) this.tick = low; // until the welcome gives the rest
    const tick = this.tick + ahead(low, this.tick);
    const late = tick < this.tick;
    const skipped = ahead(seq, this.newestSeq ?? seq - 1) - 1;
    if (skipped >= 0) this.newestSeq = seq;
    clock.count(skipped);
    stats.packets++;
    stats.late += +late;
    if (!late) this.tick = tick;
    if (this.slots) this.slots.rows.allowance = world.maxMemory;
    this.owesAck = true;

    while (r.left >= 3) {
      const kind: Section = r.u(3);
      if (kind === Section.End || (late && kind <= Section.Motion)) break;
      this.readSection(kind, r, tick, now);
    }
    if (!late) this.acknowledge(seq);

    const longest = world.maxMemory / 2;
    this.receivers[control].drain(longest, (message) => this.readControl(new Reader(message), message, now));
    if (!this.slots) return;
    for (let i = 0; i < control; i++) this.receivers[i].drain(longest, (message) => this.readMessage(message));
  }

  private acknowledge(seq: number): void {
    const gap = this.mask ? ahead(seq, this.acked) : 32;
    if (gap > 0) {
      this.mask = gap < 32 ? (this.mask << gap) | 1 : 1;
      this.acked = seq;
    } else if (gap > -32) this.mask |= 1 << -gap;
  }

  private get state(): Slots {
    return this.slots ?? malformed("state before its welcome");
  }

  private readSection(kind: Section, r: Reader, tick: number, now: number): void {
    const channel = (): number => {
      const number = r.u(2);
      return number <= control ? number : malformed("an unknown channel");
    };
    if (kind === Section.Record) this.state.readRecord(r, tick);
    else if (kind === Section.Motion) this.state.readMotion(r, tick);
    else if (kind === Section.Segment) this.receivers[channel()].readSegment(r);
    else if (kind === Section.SegmentAck) this.senders[channel()].readAck(r, now);
    else if (kind === Section.Unreliable) this.readMessage(r.blob());
    else if (kind === Section.Close) throw new Reason(causes[r.u(3)], toText(r.blob()));
    else this.readExtension(r.num(0), new Reader(r.blob()), tick, now);
  }

  private readExtension(number: number, r: Reader, tick: number, now: number): void {
    if (number === Extension.Audit && this.slots && tick === this.tick && this.answers.length < maxAnswers) {
      this.answers.push(answerAudit(r, this.slots, tick));
    }
    if (number !== Extension.Pong || !this.slots) return;
    const roundTrip = (((micros(now) - r.u(32)) | 0) - r.num(12)) / 1000;
    const [since, missed] = [r.num(12) / 1000, r.u(8)];
    if (roundTrip >= 0 && roundTrip <= 10_000) this.host.clock.measure(now, roundTrip, tick, since, missed);
  }

  private readMessage(bytes: Bytes): void {
    const { rows } = this.state;
    const r = new Reader(bytes);
    const type = this.catalog?.messages[r.num(2)] ?? malformed("an unknown message");
    const id = r.id();
    rows.spend(type.weight);
    const row = rows.read(r, type, copyRow(type.zero));
    const on = this.host.world.byId.get(id);
    if (id && !on) this.host.stats.cancelled++;
    else this.host.deliver(type, toValue(type, row), on);
  }

  private readControl(r: Reader, bytes: Bytes, now: number): void {
    const kind: Control = r.u(8);
    if (kind === Control.Welcome) {
      this.readWelcome(bytes.subarray(1), now);
      return;
    }
    const { state } = this;
    if (kind === Control.Unit) {
      const tick = r.u(64);
      if (tick > this.tick) malformed("a unit from the future");
      state.readRecord(r, tick);
      return;
    }
    const [number, note] = [r.num(0), r.blob()];
    if (kind === Control.Token && note.length <= maxNoteText && state.rows.tokens.length < maxTokens) {
      state.rows.tokens.push(toText(note));
    } else if (kind === Control.TickRate && number >= 1 && number <= maxTickRate) this.host.clock.setRate(number, now);
    else malformed("a bad control message");
  }

  private readWelcome(bytes: Bytes, now: number): void {
    if (this.slots) malformed("a second welcome");
    // Three bytes of JSON can be a field, which takes hundreds to hold.
    const values = bytes.reduce((count, byte) => count + +(byte === 0x2c || byte === 0x5b || byte === 0x7b), 0);
    if (values > maxWelcomeValues) malformed("a welcome with too many values");
    let parsed: unknown;
    try {
      parsed = JSON.parse(toText(bytes));
    } catch {
      malformed("a welcome that is not JSON");
    }
    const json = object(parsed, "form");
    const welcome: Welcome = {
      player: text(json, "player"),
      timeoutMillis: integer(json, "timeoutMillis", 0, 2 ** 31),
      resume: text(json, "resume"),
      resumeMillis: integer(json, "resumeMillis", 0, 2 ** 52),
      catalog: parseCatalog(json.catalog),
    };
    const tick = integer(json, "tick", 0, 2 ** 52);
    this.tick = tick + Math.max(ahead(this.tick, tick), 0);
    if (this.resumes) this.host.clock.restart(now);
    this.host.clock.setRate(integer(json, "tickRate", 1, maxTickRate), now);
    this.catalog = welcome.catalog;
    this.slots = new Slots(welcome.catalog, this.host.world, this.host.stats);
    this.slots.rows.allowance = this.host.world.maxMemory; // a unit can be right behind
    this.host.welcomed(welcome);
  }

  /** Queues a message on a channel. */
  push(channel: number, message: Bytes): void {
    // The game's messages must not crowd out the client's own.
    const { backlog } = channel === control ? this.senders[control] : this;
    if (backlog > maxWaitingBytes) throw new RangeError("too many reliable messages are waiting for the node");
    this.senders[channel].push(message);
  }

  send(type: MessageType, message: Bytes): void {
    if (type.delivery !== unreliable) {
      this.push(type.delivery, message);
      return;
    }
    if (this.looseBytes > 64 * maxPacket) throw new RangeError("too many unreliable messages are waiting to leave");
    this.looseBytes += message.length;
    this.loose.push(section(Section.Unreliable).blob(message));
  }

  private header(): Writer {
    return new Writer().u(16, this.acked).u(32, this.mask);
  }

  /** The packets to send now. `inputs` is the body of an inputs extension. */
  poll(now: number, inputs: Bytes | undefined): Bytes[] {
    const packets: Writer[] = [];
    const add = (part: Writer | undefined): void => {
      if (!part) return;
      const last = packets.at(-1);
      if (last && last.length + part.length <= 8 * maxPacket) last.append(part);
      else packets.push(this.header().append(part));
    };
    const extension = (number: Extension, body: Bytes): Writer => section(Section.Extension).num(0, number).blob(body);

    if (inputs) add(extension(Extension.Inputs, inputs));
    if (this.slots && now - this.pingedAt >= this.host.clock.pingInterval) {
      this.pingedAt = now;
      add(extension(Extension.Ping, new Writer().u(32, micros(now)).finish()));
    }
    for (const answer of this.answers.splice(0)) add(extension(Extension.Checksums, answer));
    this.loose.forEach(add);
    this.loose = [];
    this.looseBytes = 0;
    const most = packets.length + burst;
    for (const channel of [control, 0, 1]) {
      for (const segment of this.senders[channel].due(now)) {
        add(segment);
        if (packets.length >= most) break;
      }
    }
    if (this.owesAck && !packets.length) packets.push(this.header());
    if (packets.length) for (const receiver of this.receivers) add(receiver.ack());
    else if (now - this.sentAt >= keepAliveMillis) packets.push(new Writer());

    if (packets.length) this.sentAt = now;
    this.owesAck = false;
    return packets.map((packet) => packet.finish());
  }

  /** The packet that ends the connection. */
  farewell({ cause, text }: Reason): Bytes {
    const words = toBytes(clip(text, maxNoteText));
    return this.header().u(3, Section.Close).u(3, causes.indexOf(cause)).blob(words).finish();
  }
}
