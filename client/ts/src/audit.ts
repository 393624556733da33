// Answers the node's audits with checksums of the mirror.

import { type Bytes, type Reader, toBytes, Writer } from "./bits.js";
import type { Layout, Row } from "./catalog.js";
import type { Entity } from "./objects.js";
import { malformed } from "./reason.js";
import type { Slots } from "./slots.js";

const maxPlaces = 64;

/** Reads the body of an audit of this tick, and returns that of its answer. */
export function answerAudit(r: Reader, slots: Slots, tick: number): Bytes {
  const count = r.num(5);
  if (count > maxPlaces) malformed("an audit that is too long");
  const [answer, sums] = [new Writer().u(16, tick & 0xffff), new Writer()];
  for (let place = 0; place < maxPlaces; place++) {
    const slot = place < count ? slots.peek(r.num(5)) : undefined;
    const answers = place < count && (!r.u(1) || slot?.tick === tick);
    answer.u(1, +answers);
    if (answers) sums.u(32, checksum(slot?.root, slots));
  }
  return answer.append(sums).finish();
}

/** Its work is charged to the packet, or a few bits could have one large object summed over and over. */
function checksum(root: Entity | undefined, { rows }: Slots): number {
  let hash = 0x811c9dc5;
  const byte = (value: number): void => {
    hash = Math.imul(hash ^ (value & 0xff), 0x01000193);
  };
  const word = (value: number): void => {
    for (let shift = 0; shift < 32; shift += 8) byte(value >> shift);
  };
  const fields = (layout: Layout, row: Row): void => {
    for (const { when, lanes, at, elem } of layout.fields) {
      if (when === "initial") continue;
      for (let i = 0; i < lanes.length; i++) word(row.lanes[at + i]);
      if (lanes.length) continue;
      const part = row.parts[at];
      const items = typeof part === "string" ? toBytes(part) : part;
      word(items.length);
      if (elem) for (const element of items as Row[]) fields(elem, element);
      else (items as Uint8Array).forEach(byte);
    }
  };
  for (const { id, layout, row } of root ? [root, ...root.children] : []) {
    rows.spend(layout.weight + row.weight);
    word(id);
    word(id / 2 ** 32);
    fields(layout, row);
  }
  return hash >>> 0;
}
