// Turns the node's catalog into the tables that decoding runs on, and refuses one that makes no sense.

import { malformed } from "./reason.js";

export const enum Kind {
  Bool,
  Int,
  Int64,
  Uint64,
  Ref,
  Custom,
  Float32,
  Float64,
  Stepped,
  Angle,
  Rotation,
  String,
  Token,
  Bytes,
  List,
  Map,
}

const kinds = "bool int int64 uint64 ref custom float32 float64 stepped angle rotation string token bytes list map";

/** A lane of `bits` that varies. */
export const varies = -1;

export interface Lane {
  min: number;
  max: number;
  bits: number;
}

export interface Field {
  name: string;
  number: number;
  kind: Kind;
  /** Empty for a field that everyone gets. */
  when: string;
  count: number;
  min: number;
  max: number;
  step: number;
  bits: number;
  position: boolean;
  snap: number;
  elem: Layout | undefined;
  /** None if it varies in size. */
  lanes: Lane[];
  /** Its first lane in a row, or its part. */
  at: number;
  /** The way to it in a value: the structs and arrays around it, and its key in the innermost. */
  path: Key[];
  key: Key;
}

export type Key = string | number;

/** A struct or an array (whose keys are numbers) of a value, or a field. */
export type Shape = Map<Key, Shape> | Field;

/** Quantised values. A row's parts are replaced and never changed, so copies can share them. */
export interface Row {
  lanes: number[];
  parts: Part[];
  /** About the bytes of memory that its parts take. */
  weight: number;
  /** Of a collection's element: its value, once that has been built. */
  value: unknown;
}

export type Part = string | Uint8Array | Row[];

export interface MotionLane {
  at: number;
  min: number;
  span: number;
  /** Left and then right by so much, an angle is sign-extended. */
  shift: number;
}

export interface Layout {
  name: string;
  fields: Field[];
  shape: Shape;
  zero: Row;
  /** What a row counts for against the node's limits, without its parts' contents. */
  size: number;
  /** About the bytes of memory that a row and its value take, without the same. */
  weight: number;
  motion: MotionLane[];
  /** The fields that those are of. */
  moving: Field[];
  hasDiscrete: boolean;
  hasRefs: boolean;
  predicted: boolean;
}

export interface MessageType extends Layout {
  number: number;
  /** The channel, or `unreliable`. */
  delivery: number;
  toNode: boolean;
  input: boolean;
}

export const unreliable = 2;

export interface Catalog {
  classes: Layout[];
  messages: MessageType[];
  maxObjectBytes: number;
  maxMessageBytes: number;
}

type Json = Record<string, unknown>;

const maxFields = 4096;
const maxDepth = 8;
const maxMotionLanes = 16;

const bad = (what: string): never => malformed(`a welcome with a bad ${what}`);

export function object(json: unknown, what: string): Json {
  return typeof json === "object" && json ? (json as Json) : bad(what);
}

export function integer(json: Json, key: string, min: number, max: number): number {
  const value = json[key] ?? 0;
  return typeof value === "number" && Number.isInteger(value) && value >= min && value <= max ? value : bad(key);
}

export function text(json: Json, key: string): string {
  const value = json[key] ?? "";
  return typeof value === "string" ? value : bad(key);
}

function list(json: Json, key: string, most = 1 << 16): Json[] {
  const value = json[key] ?? [];
  return Array.isArray(value) && value.length <= most ? value.map((item) => object(item, key)) : bad(key);
}

function ranged(low: number, high: number): Lane {
  const [min, max] = [Math.min(low, 0), Math.max(high, 0)];
  if (low > high || max - min >= 2 ** 32) bad("range");
  return { min, max, bits: max - min >= 2 ** 31 ? varies : 32 - Math.clz32(max - min) };
}

const raw = (bits: number): Lane => ({ min: 0, max: 2 ** bits - 1, bits });

function lanesOf({ kind, count, min, max, bits, step }: Field): Lane[] {
  const times = (n: number, lane: Lane): Lane[] => (n ? Array(n).fill(lane) : bad("count"));
  const half = 2 ** (bits - 1);
  if ((kind === Kind.Stepped || kind === Kind.Angle) && !(step > 0 && step < Infinity)) bad("step");
  switch (kind) {
    case Kind.Bool:
      return [raw(1)];
    case Kind.Int:
      return [ranged(min, max)];
    case Kind.Int64:
    case Kind.Uint64:
    case Kind.Ref:
      return times(2, ranged(-(2 ** 31), 2 ** 31 - 1));
    case Kind.Custom:
      return bits > 32 ? [raw(32), raw(bits - 32)] : [raw(bits)];
    case Kind.Float32:
      return times(count, raw(32));
    case Kind.Float64:
      return times(2 * count, raw(32));
    case Kind.Stepped:
      return times(count, ranged(min, max));
    case Kind.Angle:
      return bits ? [ranged(-half, half - 1)] : bad("bits");
    case Kind.Rotation:
      return bits > 1 ? [ranged(0, 4), ...times(3, ranged(1 - half, half - 1))] : bad("bits");
    default:
      return [];
  }
}

function parseField(json: Json, number: number, depth: number): Field {
  const kind: Kind = kinds.split(" ").indexOf(text(json, "kind"));
  if (kind < 0) bad("kind");
  const when = text(json, "when");
  const field: Field = {
    name: text(json, "name"),
    number,
    kind,
    when: when === "everyone" ? "" : when,
    count: integer(json, "count", 0, 4),
    min: integer(json, "min", -(2 ** 31), 2 ** 32),
    max: integer(json, "max", -(2 ** 31), 2 ** 32),
    step: typeof json.step === "number" ? json.step : 0,
    bits: integer(json, "bits", 0, 64),
    position: json.position === true,
    snap: typeof json.snap === "number" ? json.snap : 0,
    elem: kind >= Kind.List ? parseLayout(object(json.elem, "elem"), depth + 1) : undefined,
    lanes: [],
    at: 0,
    path: [],
    key: "",
  };
  const entry = field.elem?.shape;
  if (kind === Kind.Map && !(entry instanceof Map && entry.has("Used") && entry.has("Key"))) bad("map");
  field.lanes = lanesOf(field);
  return field;
}

/** Puts a field in a shape under these keys, unless that would clash or leave a hole in an array. */
function place(shape: Shape | undefined, keys: Key[], field: Field): Shape | undefined {
  if (!keys.length) return shape ? undefined : field;
  const within = shape ?? new Map<Key, Shape>();
  const [key, ...rest] = keys;
  if (!(within instanceof Map)) return undefined;
  const [first = key] = within.keys();
  if (typeof first !== typeof key || (typeof key === "number" && key > within.size)) return undefined;
  const inner = place(within.get(key), rest, field);
  return inner && within.set(key, inner);
}

/** Nests `Gun.Ammo` and `Slots[2]` again. A name that does not nest is a key as it stands. */
function shapeOf(fields: Field[], isElement: boolean): Shape {
  let shape: Shape | undefined;
  for (const field of fields) {
    const steps = field.name.match(/\[\d+\]|[^.[]+|\[/g) ?? [];
    let keys = steps.map((step): Key => (/^\[\d/.test(step) ? +step.slice(1, -1) : step));
    let placed = keys.length <= 64 && (keys.length || isElement) ? place(shape, keys, field) : undefined;
    if (!placed) {
      keys = [field.name];
      placed = place(shape, keys, field) ?? bad("field name");
    }
    shape = placed;
    field.key = keys.pop() ?? "";
    field.path = keys;
  }
  return shape ?? new Map();
}

function motionOf(fields: Field[]): Field[] {
  const smooth = fields.filter((f) => f.kind >= Kind.Stepped && f.kind <= Kind.Rotation && !f.when);
  let lanes = 0;
  const taken = new Set<Field>();
  for (const field of [...smooth].sort((a, b) => +b.position - +a.position)) {
    if (lanes + field.lanes.length > maxMotionLanes) continue;
    lanes += field.lanes.length;
    taken.add(field);
  }
  return smooth.filter((field) => taken.has(field));
}

function parseLayout(json: Json, depth = 0): Layout {
  if (depth > maxDepth) bad("depth of collections");
  const fields = list(json, "fields", maxFields).map((field, i) => parseField(field, i, depth));
  const zero: Row = { lanes: [], parts: [], weight: 0, value: undefined };
  let size = 0;
  for (const field of fields) {
    field.at = field.lanes.length ? zero.lanes.length : zero.parts.length;
    if (!field.lanes.length) zero.parts.push(field.elem ? [] : field.kind === Kind.Bytes ? new Uint8Array() : "");
    for (const lane of field.lanes) {
      zero.lanes.push(0);
      size += lane.bits === varies ? 4 : Math.ceil(lane.bits / 8);
    }
  }
  const shape = shapeOf(fields, depth > 0);
  const moving = motionOf(fields);
  return {
    name: text(json, "name"),
    fields,
    shape,
    zero,
    size: Math.max(1, size + 8 * zero.parts.length),
    motion: moving.flatMap((field) =>
      field.lanes.map(({ min, max }, i) => ({
        at: field.at + i,
        min,
        span: max - min,
        shift: field.kind === Kind.Angle ? 32 - field.bits : 0,
      })),
    ),
    moving,
    weight: fields.reduce((weight, f) => weight + 32 * (1 + f.path.length + f.lanes.length), 96),
    hasDiscrete: fields.some((f) => f.lanes.length && !f.when && !moving.includes(f)),
    hasRefs: fields.some((f) => f.kind === Kind.Ref || f.elem?.hasRefs),
    predicted: json.predicted === true,
  };
}

export function parseCatalog(value: unknown): Catalog {
  const json = object(value, "catalog");
  return {
    classes: list(json, "classes").map((layout) => parseLayout(layout)),
    messages: list(json, "messages").map((message, number) => {
      const delivery = ["reliable", "bulk", "unreliable"].indexOf(text(message, "delivery") || "reliable");
      if (delivery < 0) bad("delivery");
      return {
        ...parseLayout(message),
        number,
        delivery,
        toNode: message.toNode === true,
        input: message.input === true,
      };
    }),
    maxObjectBytes: integer(json, "maxObjectBytes", 1, 16 << 20),
    maxMessageBytes: integer(json, "maxMessageBytes", 1, 16 << 20),
  };
}
