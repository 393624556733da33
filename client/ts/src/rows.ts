// Reads and writes the protocol's *fields*: rows to and from bits.

import { fold, type Reader, same, toBytes, toId, toText, unfold, type Writer } from "./bits.js";
import { type Field, Kind, type Layout, type Part, type Row, varies } from "./catalog.js";
import { malformed, Reason } from "./reason.js";

export const copyRow = (row: Row): Row => ({
  lanes: row.lanes.slice(),
  parts: row.parts.length ? row.parts.slice() : row.parts,
  weight: row.weight,
  value: undefined,
});

/** The number in two lanes that vary, before it is taken as signed or not. */
export const wideAt = (lanes: number[], at: number): bigint => (BigInt(lanes[at + 1]) << 32n) + BigInt(lanes[at]);

export const refAt = (lanes: number[], at: number): number =>
  lanes[at + 1] === 0 && lanes[at] >= 0 ? lanes[at] : toId(wideAt(lanes, at));

const weightOf = ({ elem }: Field, part: Part): number =>
  elem ? (part as Row[]).reduce((weight, row) => weight + elem.weight + row.weight, 0) : part.length;

function setPart(field: Field, row: Row, part: Part): void {
  row.weight += weightOf(field, part) - weightOf(field, row.parts[field.at]);
  row.parts[field.at] = part;
}

/** Gives a row that came whole the `initial` fields that the client had. */
export function keepInitial(layout: Layout, row: Row, old: Row): void {
  for (const field of layout.fields) {
    const { when, lanes, at } = field;
    if (when !== "initial") continue;
    for (let i = at; i < at + lanes.length; i++) row.lanes[i] = old.lanes[i];
    if (!lanes.length) setPart(field, row, old.parts[at]);
  }
}

/** What a row's strings and collections count for against the node's limits. */
export function sizeOf(layout: Layout, row: Row): number {
  let size = 0;
  for (const { lanes, at, elem } of layout.fields) {
    if (lanes.length) continue;
    const part = row.parts[at];
    if (elem) for (const element of part as Row[]) size += elem.size + sizeOf(elem, element);
    else size += (typeof part === "string" ? toBytes(part) : part).length;
  }
  return size;
}

export function sameField(field: Field, a: Row, b: Row): boolean {
  const { at, elem, lanes } = field;
  for (let i = 0; i < lanes.length; i++) if (a.lanes[at + i] !== b.lanes[at + i]) return false;
  if (lanes.length || a.parts[at] === b.parts[at]) return true;
  if (!elem) return same(a.parts[at], b.parts[at]);
  const [these, those] = [a.parts[at] as Row[], b.parts[at] as Row[]];
  return these.length === those.length && these.every((row, i) => sameRow(elem, row, those[i]));
}

export const sameRow = (layout: Layout, a: Row, b: Row): boolean =>
  a === b || layout.fields.every((field) => sameField(field, a, b));

export function eachRef(layout: Layout, row: Row, visit: (id: number) => void): void {
  for (const { kind, at, elem } of layout.fields) {
    if (kind === Kind.Ref && refAt(row.lanes, at)) visit(refAt(row.lanes, at));
    if (elem?.hasRefs) for (const element of row.parts[at] as Row[]) eachRef(elem, element, visit);
  }
}

/** Reads the fields of one connection. */
export class RowReader {
  readonly tokens: string[] = [];
  /**
   * What the packet in hand may still allocate. A few bits can ask for a long list or a wide row, so
   * the size of the packet is no bound.
   */
  allowance = 0;

  spend(bytes: number): void {
    this.allowance -= bytes;
    if (this.allowance < 0) throw new Reason("overloaded", "one packet asks for more memory than maxMemory");
  }

  /** Reads fields on top of a row, which it changes. */
  read(r: Reader, layout: Layout, row: Row): Row {
    const { fields } = layout;
    for (let i = r.num(0); i < fields.length; i += 1 + r.num(0)) {
      const field = fields[i];
      if (field.lanes.length) readLanes(r, field, row.lanes);
      else setPart(field, row, this.readPart(r, field, row.parts[field.at]));
    }
    return row;
  }

  private readPart(r: Reader, { kind, elem }: Field, old: Part): Part {
    if (kind === Kind.Token && r.u(1)) return this.tokens[r.num(4)] ?? malformed("an unknown token");
    if (!elem) return kind === Kind.Bytes ? r.blob() : toText(r.blob());
    const length = r.num(2);
    this.spend(64 * length);
    const rows = (old as Row[]).slice(0, length);
    while (rows.length < length) rows.push(elem.zero);
    for (let i = r.num(0); i < length; i += 1 + r.num(0)) {
      this.spend(elem.weight);
      rows[i] = this.read(r, elem, copyRow(rows[i]));
    }
    return rows;
  }
}

function readLanes(r: Reader, field: Field, into: number[]): void {
  const { lanes, at, kind } = field;
  for (let i = 0; i < lanes.length; i++) {
    const { min, max, bits } = lanes[i];
    const word = bits === varies ? unfold(r.u(r.u(5) + 1)) : (r.u(bits) + min) | 0;
    const exponent = kind === Kind.Float32 ? 0x7f800000 : kind === Kind.Float64 && i & 1 ? 0x7ff00000 : 0;
    if ((word - min) >>> 0 > max - min || (exponent && (word & exponent) === exponent)) {
      malformed(`a value that ${field.name} cannot have`);
    }
    into[at + i] = word;
  }
}

/** Writes the fields that are not zero. */
export function writeRow(w: Writer, layout: Layout, row: Row): void {
  const listed = (field: Field): boolean => !sameField(field, row, layout.zero);
  writeList(w, layout.fields, listed, ({ lanes, at, kind, elem }) => {
    lanes.forEach(({ min, bits }, i) => {
      const word = row.lanes[at + i];
      const width = 32 - Math.clz32(fold(word) | 1);
      if (bits === varies) w.u(5, width - 1).u(width, fold(word));
      else w.u(bits, word - min);
    });
    if (lanes.length) return;
    const part = row.parts[at];
    if (kind === Kind.Token) w.u(1, 0);
    if (elem) {
      const filled = (element: Row): boolean => !sameRow(elem, element, elem.zero);
      writeList(w.num(2, part.length), part as Row[], filled, (element) => writeRow(w, elem, element));
    } else w.blob(typeof part === "string" ? toBytes(part) : (part as Uint8Array));
  });
}

function writeList<T>(w: Writer, items: T[], listed: (item: T) => boolean, write: (item: T) => void): void {
  let next = 0;
  items.forEach((item, i) => {
    if (!listed(item)) return;
    w.num(0, i - next);
    write(item);
    next = i + 1;
  });
  w.num(0, items.length - next);
}
