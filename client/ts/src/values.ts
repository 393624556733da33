// Makes the game's values from rows. Names come from the node, so every key is defined as an own
// property before it is assigned to: `__proto__` is then a key like any other.

import { type Field, type Key, Kind, type Layout, type Row, type Shape } from "./catalog.js";
import { refAt, wideAt } from "./rows.js";

export interface Vec2 {
  x: number;
  y: number;
}
export interface Vec3 extends Vec2 {
  z: number;
}
export interface Quat extends Vec3 {
  w: number;
}

export type Holder = Record<Key, unknown>;

export const axes = ["x", "y", "z", "w"];

/** For reading a float's bits, and writing them. */
export const scratch = new DataView(new ArrayBuffer(8));

/** The lanes of a rotation's small parts are these times the parts. */
export const rotationScale = (field: Field): number => field.lanes[1].max * Math.SQRT2;

/** One part of a field of floats. */
export function floatAt(field: Field, lanes: number[], part: number): number {
  const { kind, at } = field;
  if (kind >= Kind.Stepped) return lanes[at + part] * field.step;
  if (kind === Kind.Float32) {
    scratch.setInt32(0, lanes[at + part]);
    return scratch.getFloat32(0);
  }
  scratch.setInt32(4, lanes[at + 2 * part]);
  scratch.setInt32(0, lanes[at + 2 * part + 1]);
  return scratch.getFloat64(0);
}

export function rotationAt(field: Field, lanes: number[]): number[] {
  const parts = [0, 0, 0, 0];
  const largest = lanes[field.at] - 1;
  if (largest < 0) return parts;
  let rest = 1;
  for (let i = 1; i < 4; i++) {
    const part = lanes[field.at + i] / rotationScale(field);
    parts[(largest + i) & 3] = part;
    rest -= part * part;
  }
  parts[largest & 3] = Math.sqrt(Math.max(rest, 0));
  return parts;
}

export function vector([x, y, z, w]: number[]): number | Vec2 | Vec3 | Quat {
  return y === undefined ? x : z === undefined ? { x, y } : w === undefined ? { x, y, z } : { x, y, z, w };
}

function fieldValue(field: Field, row: Row): unknown {
  const { at, elem } = field;
  const { lanes } = row;
  switch (field.kind) {
    case Kind.Bool:
      return lanes[at] !== 0;
    case Kind.Int:
      return field.min < 0 ? lanes[at] : lanes[at] >>> 0;
    case Kind.Int64:
      return BigInt.asIntN(64, wideAt(lanes, at));
    case Kind.Uint64:
      return BigInt.asUintN(64, wideAt(lanes, at));
    case Kind.Ref:
      return refAt(lanes, at);
    case Kind.Custom:
      return field.bits > 32 ? BigInt(lanes[at] >>> 0) | (BigInt(lanes[at + 1] >>> 0) << 32n) : lanes[at] >>> 0;
    case Kind.Rotation:
      return vector(rotationAt(field, lanes));
    case Kind.Float32:
    case Kind.Float64:
    case Kind.Stepped:
    case Kind.Angle: {
      const x = floatAt(field, lanes, 0);
      if (field.count < 2) return x;
      const parts = [x];
      for (let i = 1; i < field.count; i++) parts.push(floatAt(field, lanes, i));
      return vector(parts);
    }
  }
  if (!elem) return row.parts[at];
  const elements = (row.parts[at] as Row[]).map((element) => (element.value ??= build(elem.shape, element)));
  if (field.kind === Kind.List) return elements;
  return new Map((elements as Holder[]).filter((entry) => entry.Used).map((entry) => [entry.Key, entry.Value]));
}

export function build(shape: Shape, row: Row): unknown {
  if (!(shape instanceof Map)) return fieldValue(shape, row);
  const value = (shape.has(0) ? [] : {}) as Holder;
  for (const [key, inner] of shape) {
    if (key in Object.prototype)
      Object.defineProperty(value, key, { writable: true, enumerable: true, configurable: true });
    value[key] = build(inner, row);
  }
  return value;
}

export const toValue = <T>(layout: Layout, row: Row): T => build(layout.shape, row) as T;

/** The struct or array that has the field, in a value that `build` made. */
export function holderOf(field: Field, value: unknown): Holder {
  let holder = value as Holder;
  for (let i = 0; i < field.path.length; i++) holder = holder[field.path[i]] as Holder;
  return holder;
}

/** Brings one field of a value up to date. A position is changed in place, so that moving makes no garbage. */
export function store(field: Field, row: Row, value: unknown): void {
  const holder = holderOf(field, value);
  const { kind, at, count, step, key } = field;
  const { lanes } = row;
  if ((kind !== Kind.Stepped && kind !== Kind.Angle) || count > 3) holder[key] = fieldValue(field, row);
  else if (count < 2) holder[key] = lanes[at] * step;
  else {
    const v = holder[key] as Vec3;
    v.x = lanes[at] * step;
    v.y = lanes[at + 1] * step;
    if (count > 2) v.z = lanes[at + 2] * step;
  }
}
