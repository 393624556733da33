import assert from "node:assert/strict";
import { createPrivateKey, createPublicKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { Reader } from "../dist/bits.js";
import { Core } from "../dist/core.js";
import { parseJoin } from "../dist/join.js";
import { causes, Reason } from "../dist/reason.js";
import { Handshake } from "../dist/secure.js";
import { assertNear, bytes, directory, load, names } from "./vectors.js";

const info = (o) => ({
  class: o.className,
  static: `${o.staticId}`,
  owned: o.owned,
  tick: o.tick,
  root: o.root.id,
  children: o.children.map((child) => child.id),
});

/** What a client has said, whatever packets it was cut into. */
class Said {
  ack = undefined;
  segmentAcks = [];
  segments = [[], [], []];
  unreliable = [];
  inputs = new Map();

  add(packet) {
    if (!packet.length) return;
    const r = new Reader(packet);
    this.ack = [r.u(16), r.u(32)];
    for (let kind; r.left >= 3 && kind !== 0; ) {
      kind = r.u(3);
      if (kind === 3) this.segments[r.u(2)][r.u(16)] = r.blob();
      if (kind === 4) {
        const [channel, next, count] = [r.u(2), r.u(16), r.u(7)];
        const held = Array.from({ length: count }, () => r.u(1));
        this.segmentAcks[channel] = [next, held.join("").replace(/0+$/, "")];
      }
      if (kind === 5) this.unreliable.push(r.blob());
      if (kind === 6) return;
      if (kind === 7) this.addExtension(r.num(0), new Reader(r.blob()));
    }
  }

  addExtension(number, r) {
    if (number !== 2) return;
    const [tick, older] = [r.u(16), r.u(3)];
    for (let back = 0, message; back <= older; back++) {
      const lag = r.num(10);
      if (!r.u(1)) message = r.blob();
      this.inputs.set((tick - back) & 0xffff, [lag, message]);
    }
  }

  /** Those of each channel and then the unreliable ones, without their padding. */
  get messages() {
    const reliable = this.segments.map((segments) => {
      const [r, messages] = [new Reader(Buffer.concat(segments)), []];
      const varint = (byte = r.u(8)) => (byte < 128 ? byte : byte - 128 + 128 * varint());
      while (r.left) messages.push(Array.from({ length: varint() }, () => r.u(8)));
      return messages;
    });
    const unpadded = (message) =>
      Buffer.from(message)
        .toString("hex")
        .replace(/(00)+$/, "");
    return [...reliable, this.unreliable].map((messages) => messages.map(unpadded));
  }
}

/** Plays a vector to a client. */
class Player {
  client = new Core();
  notices = [];
  samples = [];
  classes = [];

  constructor(scene, tally) {
    this.scene = scene;
    this.tally = tally;
    const { welcomed } = this.client.host;
    this.client.host.welcomed = (welcome) => {
      welcomed(welcome);
      if (!this.classes.length) this.joined();
    };
    this.client.onGone = (id) => this.notices.push(["gone", `${id}`]);
    this.client.onResume = () => this.notices.push(["resume"]);
  }

  joined() {
    const { client } = this;
    const note = (...notice) => this.notices.push(structuredClone(notice));
    const hooks = {
      interpolate: true,
      spawn: (o) => note("spawn", o.id, info(o), o.state),
      change(o, change) {
        const { old, fields } = change;
        const members = Object.entries(o.state).filter(([name, value]) => !isDeepStrictEqual(value, old[name]));
        assert(members.every(([name]) => change.has(name)));
        note("change", o.id, fields.join(" "), Object.fromEntries(members));
      },
      despawn: (o, why) => note("despawn", o.id, why),
      resolve: (o, target) => note("resolve", o.id, target.id),
    };
    this.classes = client.classes.map((name) => client.mirror(name, hooks));
    for (const { name } of client.welcome.catalog.messages) {
      client.on(name, (message, on) => note("message", name, on?.id ?? 0, message));
    }
    if (this.scene !== "kinds") return;
    const inputs = client.sendInputs("stick", () => {
      const [tick, value] = this.samples.shift() ?? [];
      assert.equal(inputs.tick + 1, tick);
      return value;
    });
    this.me = inputs.predict(client.mirror("walker"), ({ Pos }, { Push }) => {
      Pos.x += Push.x * 0.333;
      Pos.y += Push.y * 0.333;
    });
  }

  play(line) {
    const now = line.at / 1000;
    if (line.timeOut) this.client.detach();
    if (line.connect) {
      this.client.attach();
      this.mine = new Said();
      this.theirs = new Said();
    }
    if (line.packet) this.packet(bytes(line.packet), now);
    if (line.call) this.call(...line.call);
    for (const packet of line.sent ?? []) this.theirs.add(bytes(packet));
    if (line.frame) this.frame(line.frame, now, line.sent);
    if (line.mirror) {
      const objects = this.classes.flatMap((objects) => [...objects]).sort((a, b) => a.id - b.id);
      assertNear(
        objects.map((o) => [o.id, info(o), o.state]),
        line.mirror,
      );
    }
    const brief = (notices) => notices.map(([kind, id]) => `${kind} ${id}`).join(", ");
    assert.equal(brief(this.notices), brief(line.notices ?? []));
    assertNear(this.notices.splice(0), line.notices ?? []);
    for (const [kind, , why] of line.notices ?? []) this.tally.add(kind === "despawn" ? why : kind);
  }

  packet(packet, now) {
    try {
      this.client.link?.receive(packet, now);
    } catch (error) {
      if (!(error instanceof Reason)) throw error;
      this.notices.push(["close", causes.indexOf(error.cause)]);
      this.client.detach();
    }
    if (this.client.stats.late) this.tally.add("late");
  }

  call(name, ...args) {
    const { client } = this;
    if (name === "send") client.send(args[0], args[2], client.get(args[1]));
    if (name === "level") client.setLevelLoaded(...args);
    if (name === "view") client.setView({ x: args[0], y: args[1], z: args[2] }, args[3]);
    if (name === "seek") client.seek(...args);
    if (name === "speed") client.setSpeed(...args);
    this.tally.add("call");
  }

  frame({ clock, inputs = [], drawn, predicted }, now, sent) {
    const { client, mine, theirs } = this;
    this.samples = [...inputs];
    client.advance(now);
    assert.deepEqual(this.samples, []);
    for (const packet of client.poll(now)) mine.add(packet);
    if (sent) {
      assert.deepEqual(mine.ack, theirs.ack);
      assert.deepEqual(mine.segmentAcks, theirs.segmentAcks);
    }
    if (clock) {
      const { tick, render, roundTrip, jitter, loss } = client.clock;
      const errors = [tick, render, roundTrip, jitter, loss].map((value, i) => Math.abs(value - clock[i]));
      assert(Math.max(...errors) < 0.005, `the clock is off by ${errors}`);
      client.clock.render = clock[1]; // it may have been rounded the other way
    }
    if (drawn) {
      const object = client.get(drawn[0]);
      const want = { ...object.state, ...drawn[1] };
      for (const { name, step, bits } of object.layout.fields) {
        // Only an angle has both. Half a turn can have either sign.
        if (step && bits && Math.abs(object.at()[name] - want[name]) > step * (2 ** bits - 1)) want[name] *= -1;
      }
      assertNear(object.at(), want);
      if (drawn[1].Pos) this.tally.add("drawn");
    }
    if (predicted) {
      assertNear([this.me.get(client.get(predicted[0])), this.me.corrections], predicted.slice(1));
      if (this.me.corrections) this.tally.add("correction");
    }
  }

  finish() {
    const { mine, theirs } = this;
    assert.deepEqual(mine.messages, theirs.messages);
    assert.deepEqual([...mine.inputs.keys()], [...theirs.inputs.keys()]);
    for (const [tick, [lag, message]] of theirs.inputs) {
      assert(Math.abs(mine.inputs.get(tick)[0] - lag) <= 1, `the lag of input ${tick}`);
      assert.deepEqual(mine.inputs.get(tick)[1], message);
    }
  }
}

const tally = new Set();

for (const name of names) {
  test(name, () => {
    const [header, ...lines] = load(name);
    assert.equal(header.format, 1);
    const player = new Player(header.scene, tally);
    lines.forEach((line, i) => {
      try {
        player.play(line);
      } catch (error) {
        throw new Error(`line ${i + 2}: ${error.message}`, { cause: error });
      }
    });
    player.finish();
    assert.equal({}.Polluted, undefined);
  });
}

test("the vectors have every kind of event", () => {
  const notices = ["spawn", "change", "out of scope", "destroyed", "torn off", "resolve", "gone", "message", "resume"];
  const missing = [...notices, "late", "call", "drawn", "correction"].filter((kind) => !tally.has(kind));
  assert.deepEqual(missing, []);
});

test("handshake.json", async () => {
  const v = JSON.parse(readFileSync(join(directory, "handshake.json")));
  const der = Buffer.concat([Buffer.from("302e020100300506032b656e04220420", "hex"), bytes(v.ephemeral)]);
  const spki = createPublicKey(createPrivateKey({ key: der, format: "der", type: "pkcs8" })).export({
    format: "der",
    type: "spki",
  });
  const { nodeKey, token } = parseJoin(v.join);
  const handshake = await Handshake.start(nodeKey, token, {
    privateKey: await crypto.subtle.importKey("pkcs8", der, "X25519", false, ["deriveBits"]),
    publicKey: await crypto.subtle.importKey("spki", spki, "X25519", true, []),
  });
  const damaged = (datagram) => [
    ...Array.from(datagram, (_, i) => datagram.map((byte, j) => (i === j ? byte ^ 1 : byte))),
    ...Array.from(datagram, (_, i) => datagram.slice(0, i)),
  ];

  assert.deepEqual(handshake.hello, bytes(v.hello));
  assert.equal(await handshake.receive(bytes(v.cookie)), true);
  assert.equal(await handshake.receive(bytes(v.cookie)), false);
  for (const answer of damaged(bytes(v.answer))) assert.equal(await handshake.receive(answer), false);
  assert.deepEqual(handshake.hello, bytes(v.secondHello));
  const session = await handshake.receive(bytes(v.answer));

  for (const { packet, datagram } of v.toNode) assert.deepEqual(await session.seal(bytes(packet)), bytes(datagram));
  for (const { packet, datagram } of v.toClient.reverse()) {
    for (const forged of damaged(bytes(datagram))) assert.deepEqual(await session.open(forged), {});
    const twice = await Promise.all([session.open(bytes(datagram)), session.open(bytes(datagram))]);
    assert.deepEqual(
      twice.flatMap((opened) => opened.packet ?? []),
      [bytes(packet)],
    );
  }
  assert.deepEqual(await session.open(bytes(v.challenge)), { reply: bytes(v.response) });
});
