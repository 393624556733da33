// Reads the shared vectors, whose format is in docs/protocol.md.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import { gunzipSync } from "node:zlib";

export const directory = process.env.REPNODE_VECTORS ?? fileURLToPath(new URL("../../vectors", import.meta.url));
export const names = readdirSync(directory).filter((name) => name.endsWith(".jsonl.gz"));

export const bytes = (base64) => new Uint8Array(Buffer.from(base64, "base64"));

function revive(_, value) {
  if (value?.$int !== undefined) return BigInt(value.$int);
  if (value?.$bytes !== undefined) return bytes(value.$bytes);
  return value?.$map ? new Map(value.$map) : value;
}

/** Returns the header, and then the lines. */
export function load(name) {
  const text = gunzipSync(readFileSync(join(directory, name))).toString();
  return text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line, line.includes('"$') ? revive : undefined));
}

/** Compares deeply. Most of Go's values are 32-bit floats, so fractions need only be near. */
export function assertNear(got, want, path = "") {
  const check = (right) => right || assert.fail(`${path} is ${inspect(got)}, and should be ${inspect(want)}`);
  if (typeof want === "number" && typeof got === "number") {
    const exact = Number.isSafeInteger(got) && Number.isSafeInteger(want);
    return check(Math.abs(got - want) <= (exact ? 0 : 1e-5 + 1e-6 * Math.abs(want)));
  }
  if (typeof want !== "object" || typeof got !== "object" || !got) return check(got === want);
  check(Object.getPrototypeOf(got) === Object.getPrototypeOf(want));
  if (want instanceof Uint8Array) return check(Buffer.compare(got, want) === 0);
  const [mine, theirs] = [got, want].map((value) => (value instanceof Map ? value : new Map(Object.entries(value))));
  check(mine.size === theirs.size);
  for (const [key, value] of theirs) assertNear(mine.get(key), value, `${path}.${key}`);
}
