// Runs the bundle in Chromium under a strict content security policy. CHROMIUM names the program, if
// it is not `chromium` on the path.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { after, before, describe, it } from "node:test";
import { chromium } from "playwright-core";
import { startNode, until } from "./testnode.js";

/** The page's script. It has no animation frames, and with `frozen` no timers either, as at worst in a background tab. */
async function script() {
  const { connect } = await import("/repnode.js");
  window.sockets = [];
  for (const name of ["WebSocket", "WebTransport"]) {
    const Real = window[name];
    window[name] = class extends Real {
      constructor(...args) {
        super(...args);
        window.sockets.push(this);
      }
    };
  }
  const every = window.setInterval;
  window.setInterval = (task, millis) => every(() => window.frozen || task(), millis);
  window.join = async (joinString, options) => {
    const client = await connect(joinString, options);
    Object.assign(window, { client, echoes: [], resumes: 0 });
    client.on("Echo", (echo) => window.echoes.push(echo.Text));
    client.onResume = () => window.resumes++;
    client.sendInputs("Stick", () => ({ Push: 1 }));
    setInterval(() => client.update(), 16);
    return client.transport;
  };
}

const files = {
  "/": ["text/html", '<script type="module" src="/page.js"></script>'],
  "/page.js": ["text/javascript", `await (${script})();`],
  "/repnode.js": ["text/javascript", readFileSync(new URL("../dist/repnode.min.js", import.meta.url))],
};

describe("in Chromium", { concurrency: true }, () => {
  let browser;
  const server = createServer((request, response) => {
    const [type, body] = files[request.url] ?? ["text/plain", ""];
    const policy = "default-src 'none'; script-src 'self'; connect-src https://127.0.0.1:* ws://127.0.0.1:*";
    response.writeHead(200, { "content-type": type, "content-security-policy": policy }).end(body);
  });
  before(async () => {
    const executablePath = process.env.CHROMIUM ?? `${execFileSync("which", ["chromium"])}`.trim();
    await once(server.listen(0, "127.0.0.1"), "listening");
    browser = await chromium.launch({ executablePath });
  });
  after(async () => {
    await browser?.close();
    server.close();
  });

  async function open(t) {
    const page = await browser.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    t.after(() => assert.deepEqual(errors, []));
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    const reaches = (done, arg) => until(() => page.evaluate(done, arg), `${done}`);
    await reaches(() => !!window.join);
    return { page, reaches, join: (...args) => page.evaluate((args) => window.join(...args), args) };
  }

  for (const transport of ["webtransport", "websocket"]) {
    it(`plays by ${transport}, outlives its timers and its socket, and hears why it ends`, async (t) => {
      const { page, reaches, join } = await open(t);
      assert.equal(await join(await startNode(t, "-timeout", "6s").invite("ada"), { transport }), transport);
      await reaches(() => [...client.mirror("Avatar")][0]?.state.Pos.x > 1 && client.mirror("Bot").size === 1);

      const tick = await page.evaluate(() => {
        window.frozen = true;
        return client.tick;
      });
      await reaches((tick) => client.tick > tick + 8 * 30, tick); // past the node's time-out
      assert.equal(await page.evaluate(() => sockets.length + resumes), 1);

      await page.evaluate(() => {
        sockets[0].close();
        client.send("Echo", { Text: "again" });
      });
      await reaches(() => echoes[0] === "again");
      assert.deepEqual(await page.evaluate(() => [sockets.length, resumes, client.transport]), [2, 0, transport]);

      const reason = await page.evaluate(
        async () => client.send("Echo", { Text: "kick" }) && (await client.closed).message,
      );
      assert.equal(reason, "kicked: as asked");
    });
  }

  it("prefers WebTransport, and falls back when that is refused or silent", async (t) => {
    const node = startNode(t);
    const { join } = await open(t);
    assert.equal(await join(await node.invite("ada")), "webtransport");
    const wrongHash = (await node.invite("bob")).replaceAll(/cert=[\w-]+/g, `cert=${"A".repeat(43)}`);
    assert.equal(await join(wrongHash), "websocket");
    // The node's own UDP port does not answer QUIC.
    const url = new URL(await node.invite("cy"));
    url.searchParams.set("wt", `https://${url.host}/`);
    assert.equal(await join(url.href), "websocket");
    await assert.rejects(join(wrongHash, { transport: "webtransport" }), /timed out: webtransport: /);
    await assert.rejects(join(wrongHash.split("?")[0]), /has no wt=.*has no ws=/);
  });
});
