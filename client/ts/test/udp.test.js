import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join as joinPath } from "node:path";
import { describe, it } from "node:test";
import { connect, Reason } from "../dist/node.js";
import { relay, startNode, until } from "./testnode.js";

/** Joins, and calls update as a game's frames would. */
async function play(t, join) {
  const client = await connect(join);
  const frames = setInterval(() => client.update(), 16);
  client.closed.then(() => clearInterval(frames));
  t.after(() => client.close());
  const echoes = [];
  client.on("Echo", (echo, on) => echoes.push({ ...echo, on: on?.id }));
  const avatars = client.mirror("Avatar");
  const own = () => [...avatars].find((avatar) => avatar.owned);
  return { client, echoes, avatars, own };
}

describe("against a real node over UDP", { concurrency: true }, () => {
  it("mirrors, interpolates and predicts", async (t) => {
    const { client, avatars, own } = await play(t, await startNode(t).invite("ada"));
    assert.deepEqual([client.player, client.transport, client.tickRate], ["ada", "udp", 30]);
    const bots = client.mirror("Bot", { interpolate: true });
    let push = 1;
    const inputs = client.sendInputs("Stick", () => ({ Push: push }));
    assert.throws(() => inputs.predict(bots, () => {}), /Bot is not Predicted/);
    const me = inputs.predict(avatars, (avatar, stick) => {
      avatar.Pos.x += stick.Push / 10;
    });
    await until(() => own()?.state.Pos.x > 3 && me.get(own()).Pos.x > own().state.Pos.x);
    push = 0;
    const stopped = inputs.tick;
    await until(() => own().tick > stopped + 30 && me.get(own()).Pos.x === own().state.Pos.x);

    const [bot] = bots;
    await until(() => {
      const angle = client.clock.render / 20;
      const { x, y } = bot.at().Pos;
      return client.clock.render < bot.tick && Math.hypot(x - 10 * Math.cos(angle), y - 10 * Math.sin(angle)) < 0.02;
    });
    assert(client.clock.roundTrip > 0 && client.stats.bytesReceived > 0 && client.stats.bytesSent > 0);
  });

  it("gives checksums that raise no false alarm on a bad link, and that name a damaged object", async (t) => {
    const link = await relay(t, await startNode(t).invite("ada", { checksums: true }));
    Object.assign(link, { loss: 0.15, jitter: 60 });
    const { client, echoes } = await play(t, link.join);
    const hoards = client.mirror("Hoard");
    await until(async () => {
      const heard = echoes.length;
      client.send("Echo", { Text: "checksums" });
      await until(() => echoes.length > heard);
      return echoes.at(-1).Text > 100;
    });
    const alarms = () => echoes.map(({ Text }) => Text).filter((text) => text.endsWith("differs"));
    assert.deepEqual(alarms(), []);
    const [hoard] = hoards;
    hoard.row.lanes[0] ^= 1;
    await until(() => alarms().length);
    assert.deepEqual(alarms(), [`Hoard ${hoard.id} differs`]);
  });

  it("delivers reliable messages once and in order on a bad link, and across a change of address", async (t) => {
    const link = await relay(t, await startNode(t).invite("ada"));
    Object.assign(link, { loss: 0.15, jitter: 60 });
    const { client, echoes, own } = await play(t, link.join);
    await until(own);
    const sent = Array.from({ length: 200 }, (_, i) => ({
      Text: `${i} 🦊`,
      Data: Uint8Array.from({ length: i === 99 ? 60_000 : i }, (_, j) => i + j),
      Flags: Array(i % 50 ? 0 : 2001).fill(false), // which the node takes only if it is padded
      on: i % 2 ? own().id : undefined,
    }));
    for (const echo of sent) assert(client.send("Echo", echo, echo.on && own()));
    await until(() => echoes.length > 50);
    link.move();
    await until(() => echoes.length === sent.length);
    assert.deepEqual(echoes, sent);

    let pong;
    client.on("Ping", (ping) => {
      pong = ping.Text;
    });
    await until(() => client.send("Ping", { Text: "hello" }) && pong === "hello");
    await until(() => client.clock.loss > 0.05);
  });

  // The first node waits less in all than a client that cannot resume would.
  for (const [who, outage, resumeTime] of [
    ["the client", { loss: 1 }, "6.5s"],
    ["the node", { muted: true }, "1m"],
  ]) {
    it(`resumes after an outage in which ${who} times out`, async (t) => {
      const link = await relay(t, await startNode(t, "-timeout", "3s", "-resume", resumeTime).invite("ada"));
      const { client, echoes, own } = await play(t, link.join);
      const events = [];
      client.mirror("Chest", { spawn: () => events.push("spawn"), despawn: (_, why) => events.push(why) });
      client.onResume = () => events.push("resume");
      client.setLevelLoaded("cave", true);
      client.sendInputs("Stick", () => ({ Push: 1 }));
      await until(() => own() && client.static(2n ** 64n - 1n)?.state.Gold === 7);
      const { id } = own();

      Object.assign(link, outage);
      await until(() => client.resuming || client.reason);
      Object.assign(link, { loss: 0, muted: false });
      await until(() => (events.length === 4 && own()) || client.reason);
      assert.equal(client.reason, undefined);
      assert.deepEqual(events, ["spawn", "out of scope", "resume", "spawn"]);
      assert.deepEqual([own().id, client.resuming], [id, false]);
      const { x } = own().state.Pos;
      client.send("Echo", { Text: "back" });
      await until(() => echoes[0]?.Text === "back" && own().state.Pos.x > x + 1);
    });
  }

  it("says why a connection ended", async (t) => {
    const node = startNode(t);
    const join = await node.invite("ada");
    const first = await play(t, join);
    await assert.rejects(connect(join), (error) => error instanceof Reason && error.cause === "refused");
    const second = await play(t, await node.invite("ada"));
    assert.equal((await first.client.closed).cause, "replaced");
    assert.equal(first.client.send("Echo", {}), false);
    second.client.send("Echo", { Text: "kick" });
    assert.equal((await second.client.closed).message, "kicked: as asked");
    const third = await play(t, await node.invite("bob"));
    await node.stop();
    assert.equal((await third.client.closed).cause, "shut down");
  });

  it("delivers what is reliable before it leaves, and the node hears that at once", async (t) => {
    const node = startNode(t);
    const [ada, bob] = [await play(t, await node.invite("ada")), await play(t, await node.invite("bob"))];
    await until(() => ada.avatars.size === 2 && bob.own());
    ada.client.spawnFailed(ada.own(), "no such mesh");
    await until(() => ada.echoes[0]?.Text === `${ada.own().id} failed: no such mesh`);
    ada.client.spawnFailed(ada.own(), `a${"🦊".repeat(200)}`); // as long as a stack trace
    await until(() => ada.echoes[1]);
    assert.match(ada.echoes[1].Text, /failed: a(🦊)+$/u);
    bob.client.send("Echo", { Data: new Uint8Array(50_000) });
    assert.equal(await bob.client.close(), true);
    assert.equal(bob.client.reason.cause, "left");
    await until(() => ada.avatars.size === 1); // a time-out would keep the player for a minute
  });

  it("carries the largest message each way, and refuses a byte more", async (t) => {
    const { client, echoes } = await play(t, await startNode(t).invite("ada"));
    const fields = 3 * 8;
    const Data = Uint8Array.from({ length: 2 ** 16 - fields }, (_, i) => i % 251);
    assert.throws(() => client.send("Echo", { Text: "x", Data }), /65536 bytes, MaxMessageBytes/);
    client.send("Echo", { Data });
    client.send("Echo", { Text: "largest" });
    await until(() => echoes[1]);
    assert.deepEqual(echoes[0].Data, Data);
    assert(echoes[1].Text === "x".repeat(2 ** 20 - fields));
  });

  it("names the likely cause when the key is wrong, and can be aborted", async (t) => {
    const join = (await startNode(t).invite("ada")).replace(/\/[\w-]{43}\//, `/${"B".repeat(42)}A/`);
    await assert.rejects(connect(join, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
    await assert.rejects(connect(join, { transport: "udp" }), /timed out: udp: .*is its key/);
  });

  it("moves a spectator's view, and seeks and pauses a replay", async (t) => {
    const dir = mkdtempSync(joinPath(tmpdir(), "repnode-"));
    t.after(() => rmSync(dir, { recursive: true }));
    const live = startNode(t, "-record", joinPath(dir, "match.rec"));
    const eve = (await play(t, await live.invite("eve", { spectator: true }))).client;
    await until(() => eve.mirror("Bot").size === 1);
    eve.setView({ x: 1e6, y: 1e-7, z: 0 });
    await until(() => eve.mirror("Bot").size === 0 && eve.tick > 90);
    await live.stop();

    const { client } = await play(t, await startNode(t, "-replay", joinPath(dir, "match.rec")).invite("eve"));
    const bot = () => [...client.mirror("Bot")][0];
    await until(bot);
    const { id } = bot();
    client.setSpeed(0);
    client.seek(1000);
    await until(() => bot()?.id === id + 2 ** 40);
    const [{ x }, tick] = [bot().state.Pos, client.tick];
    await until(() => client.tick > tick + 15);
    assert.equal(bot().state.Pos.x, x);
    client.setSpeed(1);
    await until(() => bot().state.Pos.x !== x);
  });
});
