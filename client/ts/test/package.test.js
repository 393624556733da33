import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { startNode } from "./testnode.js";

const root = fileURLToPath(new URL("..", import.meta.url));

test("the bundle is under 20 KB gzipped", (t) => {
  const { length } = gzipSync(readFileSync(join(root, "dist/repnode.min.js")));
  t.diagnostic(`${length} bytes`);
  assert(length < 20_000);
});

test("the packed package installs alone, and has its types", async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "repnode-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  const run = (program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8" }).trim();
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  const packed = run("npm", "pack", "--silent", "--ignore-scripts", root);
  run("npm", "install", "--offline", "--no-audit", "--no-fund", `./${packed}`);
  assert.deepEqual(
    readdirSync(join(cwd, "node_modules")).filter((name) => !name.startsWith(".")),
    ["repnode"],
  );

  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync(join(root, "../../docs/typescript.md"), "utf8"));
  const misuse = `
    const client = await connect<Game>("");
    // @ts-expect-error
    client.mirror("Figther");
    // @ts-expect-error
    client.send("Use", { Target: "door" });
    // @ts-expect-error
    for (const fighter of client.mirror("Fighter")) fighter.state.Health = 0;
    // @ts-expect-error
    client.link;
    (await connect("")).mirror("Anything", { change: (o, change) => change.has("Field") && o.state.Field });`;
  writeFileSync(join(cwd, "game.ts"), example + misuse);
  const tsc = [join(root, "node_modules/typescript/bin/tsc"), "--strict", "--noEmit", "--target", "es2022", "game.ts"];
  for (const module of ["nodenext", "preserve"]) {
    const { status, stdout } = spawnSync("node", [...tsc, "--module", module], { cwd, encoding: "utf8" });
    assert.equal(status, 0, stdout);
  }
  // It throws if a browser's entry point reaches for a module of Node's.
  buildSync({ entryPoints: [join(cwd, "game.ts")], bundle: true, format: "esm", write: false });

  const script = `
    import { connect } from "repnode";
    const client = await connect(process.argv[1]);
    console.log(client.player, client.transport, await client.close());`;
  assert.equal(run("node", "--input-type=module", "-e", script, await startNode(t).invite("ada")), "ada udp true");
});
