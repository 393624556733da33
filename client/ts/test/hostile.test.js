// What no honest node sends, and calls that no right game makes.

import assert from "node:assert/strict";
import { test } from "node:test";
import { concat, Reader, toBytes, toId, Writer } from "../dist/bits.js";
import { Core } from "../dist/core.js";
import { parseJoin } from "../dist/join.js";
import { connect, Reason } from "../dist/node.js";
import { seeded } from "./random.js";
import { bytes, load, names } from "./vectors.js";

const byte = (name) => ({ name, kind: "int", max: 200 });
const list = (name, ...fields) => ({ name, kind: "list", elem: { fields } });
const thing = [
  byte("Byte"),
  list("List", byte("")),
  { name: "Word", kind: "token" },
  { name: "Float", kind: "float32", count: 1 },
];

const header = () => new Writer().u(16, 0).u(16, 1);
const spawn = (w, slot, id = slot + 1) => w.u(3, 1).num(5, slot).num(1, 1).num(12, id).num(1, 1).u(2, 0);
const noChildren = (w) => w.u(1, 1).id(0);
const longList = (w, length) => w.num(0, 1).num(2, length).num(0, length).num(0, 2);
const segment = (w, channel, number, blob) => w.u(3, 3).u(2, channel).u(16, number).blob(blob);

/** Returns a client that has been welcomed with one class and one message of these fields. */
function welcomed(fields = thing, changes = {}, client = new Core()) {
  const catalog = {
    classes: [{ name: "(gone)" }, { name: "__proto__", fields }],
    messages: [
      { name: "Up", fields, toNode: true },
      { name: "Loose", fields, toNode: true, delivery: "unreliable" },
    ],
    maxObjectBytes: 1 << 20,
    maxMessageBytes: 1 << 16,
  };
  const json = toBytes(JSON.stringify({ player: "ada", tick: 1, tickRate: 30, catalog, ...changes }));
  const stream = concat([(json.length + 1) | 128, (json.length + 1) >> 7, 0], json);
  client.attach().receive(segment(header(), 2, 0, stream).finish(), 0);
  client.take = (w) => client.link.receive(w.finish(), 0);
  return client;
}

const closes = (cause, text) => (error) => {
  assert(error instanceof Reason, error);
  assert.equal(error.cause, cause);
  assert.match(error.text, text);
  return true;
};

test("a malformed packet ends the connection with a reason", () => {
  const control = (message) => segment(header(), 2, 1, concat([message.length], message));
  for (const [text, packet] of [
    [/cut short/, new Writer().u(16, 0)],
    [
      /cut short/,
      header()
        .u(3, 5)
        .num(4, 2 ** 40),
    ],
    [/too long/, header().u(3, 1).u(32, 0).u(32, 0).u(8, 1)],
    [
      /slot that is too large/,
      header()
        .u(3, 1)
        .num(5, 2 ** 40),
    ],
    [/empty slot/, header().u(3, 1).num(5, 3).num(1, 0)],
    [
      /empty slot/,
      header()
        .u(3, 2)
        .num(0, 2 ** 50)
        .u(9, 0),
    ],
    [/unknown verb/, header().u(3, 1).num(5, 3).num(1, 5)],
    [/unknown class/, header().u(3, 1).num(5, 3).num(1, 1).num(12, 1).num(1, 2)],
    [/unknown message/, header().u(3, 5).blob(new Writer().num(2, 2).finish())],
    [/unknown channel/, segment(header(), 3, 0, [])],
    [/unknown token/, spawn(header(), 0).num(0, 2).u(1, 1).num(4, 0)],
    [/Byte cannot have/, spawn(header(), 0).num(0, 0).u(8, 201)],
    [/Float cannot have/, spawn(header(), 0).num(0, 3).u(32, 0x7fc00000)],
    [/list of subobjects/, spawn(header(), 0).num(0, 4).u(1, 1).id(1)],
    [/unknown subobject/, spawn(header(), 0).num(0, 4).u(1, 1).id(2).u(1, 0)],
    [/never sent/, header().u(3, 4).u(2, 0).u(16, 1).u(7, 0)],
    [/too long/, segment(header(), 0, 0, [255, 255, 255, 255, 15])],
    [/too long/, segment(header(), 0, 0, Array(9).fill(128))],
    [/second welcome/, control([0])],
    [/from the future/, control([1, 9, 0, 0, 0, 0, 0, 0, 0])],
    [/bad control/, control(new Writer().u(8, 3).num(0, 0).blob([]).finish())],
  ]) {
    const client = welcomed();
    assert.throws(() => client.take(packet), closes("incompatible", text));
    assert.equal(client.mirror("__proto__").size, 0, "half a record was applied");
  }
});

test("a catalog that makes no sense is refused", () => {
  let deep = byte("");
  for (let i = 0; i < 9; i++) deep = list("", deep);
  for (const fields of [
    [{ name: "A", kind: "constructor" }],
    [{ name: "A", kind: "stepped", count: 1e9, step: 1 }],
    [{ name: "A", kind: "stepped", count: 1 }],
    [{ name: "A", kind: "angle", bits: 40, step: 1 }],
    [{ name: "A", kind: "int", min: 2, max: 1 }],
    [{ name: "A", kind: "list" }],
    [{ name: "A", kind: "map", elem: {} }],
    [{ name: 7, kind: "bool" }],
    [byte("A"), byte("A")],
    [{ ...deep, name: "A" }],
    [null],
    "fields",
  ]) {
    assert.throws(() => welcomed(fields), closes("incompatible", /welcome/), JSON.stringify(fields));
  }
  assert.throws(() => welcomed(thing, { tickRate: 0 }), closes("incompatible", /tickRate/));
  assert.throws(() => welcomed(thing, { catalog: null }), closes("incompatible", /catalog/));
});

test("a few bytes cannot ask for memory without bound", () => {
  const huge = noChildren(longList(spawn(header(), 0), 2 ** 40));
  assert.throws(() => welcomed().take(huge), closes("overloaded", /one packet/));

  const client = welcomed(thing, {}, new Core(4 << 20));
  const add = (slot) => client.take(noChildren(longList(spawn(header(), slot), 5000)));
  for (let i = 0; i < 100; i++) {
    add(0);
    client.take(header().u(3, 1).num(5, 0).num(1, 3)); // what is destroyed counts no longer
  }
  assert.throws(() => Array.from({ length: 100 }, (_, slot) => add(slot)), closes("overloaded", /the mirror/));
});

test("states that wait to be drawn count against the mirror's memory", () => {
  const wide = Array.from({ length: 20 }, (_, i) => byte(`F${i}`));
  const play = (objects, hooks) => {
    const client = welcomed(wide, {}, new Core(1 << 20));
    client.mirror("__proto__", hooks);
    for (let tick = 1; tick < 256; tick++) {
      const packet = new Writer().u(16, tick).u(16, tick);
      for (let slot = 0; slot < objects; slot++) {
        noChildren(
          spawn(packet, slot)
            .num(0, 0)
            .u(8, tick % 200)
            .num(0, 19),
        );
      }
      client.take(packet);
    }
  };
  play(40, {});
  play(4, { interpolate: true });
  assert.throws(() => play(40, { interpolate: true }), closes("overloaded", /the mirror/));
});

test("a welcome of millions of values is refused unread", () => {
  const welcome = concat([0], toBytes(`{"catalog":{"classes":[${"{},".repeat(1 << 20)}{}]}}`));
  const link = new Core().attach();
  assert.throws(() => link.readControl(new Reader(welcome), welcome, 0), closes("incompatible", /too many values/));
});

test("names from the node stay data", () => {
  const paths = [
    "__proto__.polluted",
    "constructor.prototype.polluted",
    "toString",
    "A[0]",
    "A.length",
    "B[4000000000]",
  ];
  const client = welcomed(paths.map(byte));
  for (const value of [1, 2]) {
    const packet = spawn(header(), 0);
    for (const _ of paths) packet.num(0, 0).u(8, value);
    client.take(noChildren(packet.num(0, 0)));
  }
  const { state } = client.mirror("__proto__").get(1);
  const want = '{"__proto__":{"polluted":2},"constructor":{"prototype":{"polluted":2}},"toString":2,"A":[2],';
  assert.equal(JSON.stringify(state), `${want}"A.length":2,"B[4000000000]":2}`);
  assert.equal(Object.getPrototypeOf(state), Object.prototype);
  assert.equal({}.polluted, undefined);
  assert(client.send("Up", {}), "what every object inherits is no field's value");
});

test("damaged packets of the vectors are applied or refused, and nothing else", (t) => {
  const seed = +(process.env.REPNODE_SEED ?? 1);
  t.diagnostic(`seed ${seed}`);
  const random = seeded(seed);
  let refused = 0;
  for (const name of [names[0], names.at(-1)]) {
    const packets = load(name).flatMap((line) => (line.packet ? [bytes(line.packet)] : []));
    for (let round = 0; round < 100; round++) {
      const client = new Core();
      const link = client.attach();
      const from = random() * 60;
      try {
        packets.slice(0, 100).forEach((packet, i) => {
          const damaged = packet.slice();
          if (i > from) damaged[Math.floor(random() * packet.length)] ^= 1 << (random() * 8);
          link.receive(damaged, i);
          client.poll(i);
        });
      } catch (error) {
        if (!(error instanceof Reason)) throw error;
        refused++;
      }
    }
  }
  assert(refused > 50);
});

test("a unit that is older than its slot's removal is ignored", () => {
  const client = welcomed();
  const unit = (tick) => {
    const record = new Writer().u(8, 1).u(32, tick).u(32, 0).num(5, 0).num(1, 1).num(12, 1).num(1, 1).u(2, 0);
    const message = noChildren(record.num(0, 4)).finish();
    return concat([message.length], message);
  };
  const atTick5 = () => new Writer().u(16, 1).u(16, 5);
  client.take(segment(atTick5().u(3, 1).num(5, 0).num(1, 2), 2, 1, unit(4)));
  assert.equal(client.get(1), undefined);
  client.take(segment(atTick5(), 2, 2, unit(5)));
  assert.equal(client.get(1).tick, 5);
});

test("ids of up to 54 bits are exact", () => {
  for (const wide of [1n, 2n ** 31n, 2n ** 52n - 1n, 2n ** 53n - 1n, 2n ** 53n + 1n, 2n ** 54n - 1n]) {
    const written = new Writer().u(1, 1).num(12, wide).finish();
    assert.equal(new Reader(written).id(), toId(wide));
    assert.deepEqual(new Writer().id(toId(wide)).finish(), written);
  }
});

test("a hook that throws is reported, and the rest of the packet is applied", async () => {
  const client = welcomed();
  const objects = client.mirror("__proto__", { spawn: () => assert.fail("from the game") });
  const reported = [];
  process.setUncaughtExceptionCaptureCallback((error) => reported.push(error.message));
  client.take(noChildren(spawn(noChildren(spawn(header(), 0).num(0, 4)), 1).num(0, 4)));
  await new Promise(setImmediate);
  process.setUncaughtExceptionCaptureCallback(null);
  assert.deepEqual([objects.size, ...reported], [2, "from the game", "from the game"]);
});

test("whenArrived runs once, unless it is cancelled", () => {
  const client = welcomed();
  const seen = [];
  client.whenArrived(1, () => seen.push("cancelled"))();
  client.whenArrived(1, (object) => seen.push(object.id));
  for (let i = 0; i < 2; i++) {
    client.take(header().u(3, 1).num(5, 0).num(1, 2));
    client.take(noChildren(spawn(header(), 0).num(0, 4)));
  }
  client.whenArrived(1, () => seen.push("at once"));
  assert.deepEqual(seen, [1, "at once"]);
});

test("a wrong call names its fault, and sends nothing", () => {
  const client = welcomed();
  client.take(noChildren(spawn(header(), 0).num(0, 4)));
  for (const [text, call] of [
    [/Up.Byte is out of range/, () => client.send("Up", { Byte: 201 })],
    [/Up.Float is out of range/, () => client.send("Up", { Float: Number.NaN })],
    [/Up.Word must be a string/, () => client.send("Up", { Word: 7 })],
    [/Up.List must be/, () => client.send("Up", { List: ["7"] })],
    [/limit of 65536/, () => client.send("Up", { Word: "x".repeat(70_000) })],
    [/MaxMessageBytes/, () => client.send("Up", { List: new Array(2 ** 30) })],
    [/limit of 1155/, () => client.send("Loose", { Word: "x".repeat(1200) })],
    [/does not own/, () => client.send("Up", {}, client.get(1))],
    [/no input called Up/, () => client.sendInputs("Up", () => ({}))],
    [/past 512/, () => client.setLevelLoaded("x".repeat(513), true)],
    [/finite point/, () => client.setView({ x: Number.NaN, y: 0, z: 0 })],
    [/scale/, () => client.setView({ x: 0, y: 0, z: 0 }, 2000)],
    [/the speed/, () => client.setSpeed(-1)],
  ]) {
    assert.throws(call, text);
  }
  assert.equal(client.send("OfAnotherVersion", {}), false);
  assert.equal(client.link.backlog, 0);
  const flood = () => Array.from({ length: 100 }, () => client.send("Up", { Word: "x".repeat(60_000) }));
  assert.throws(flood, /too many reliable/);
  client.setLevelLoaded("cave", true); // the game's messages do not crowd out the client's own
});

test("a resumed client reports only the levels that are loaded", () => {
  const backlogOnResuming = (...calls) => {
    const client = welcomed();
    for (const call of calls) client.setLevelLoaded(...call);
    return welcomed(thing, {}, client).link.backlog;
  };
  assert(backlogOnResuming(["cave", true]) > 0);
  assert.equal(backlogOnResuming(["cave", true], ["cave", false]), 0);
});

test("join strings", async () => {
  const key = "A".repeat(43);
  const query = `wt=https%3A%2F%2Fa%3A1%2F&cert=${key}&other=1&cert=${"_".repeat(42)}w&ws=wss%3A%2F%2Fb%2F%3Fx%3D1`;
  const join = parseJoin(` repnode://[::1]:7777/${key}/secret?${query}\r\n`);
  assert.deepEqual(
    [join.host, join.port, join.token, join.webTransport, join.webSocket, join.certificates.map((hash) => hash[0])],
    ["::1", 7777, "secret", "https://a:1/", "wss://b/?x=1", [0, 255]],
  );
  for (const [text, rest] of [
    [/form/, `a/${key}/secret`],
    [/port/, `a:70000/${key}/secret`],
    [/node key/, "a:1/secret/secret"],
    [/wt is not/, `a:1/${key}/secret?wt=http://a`],
    [/ws is not/, `a:1/${key}/secret?ws=javascript:1`],
    [/cert is not/, `a:1/${key}/secret?cert=1`],
  ]) {
    await assert.rejects(connect(`repnode://${rest}`), ({ message }) => text.test(message) && !/secret/.test(message));
  }
  await assert.rejects(connect(`repnode://a:1/${key}/secret`, { transport: "pigeon" }), /no transport called pigeon/);
});
