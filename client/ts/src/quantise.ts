// Makes rows from the game's values. What is left out of a value is zero.

import { fromId } from "./bits.js";
import { type Field, type Key, Kind, type Layout, type Part, type Row } from "./catalog.js";
import { copyRow } from "./rows.js";
import { axes, type Holder, rotationScale, scratch } from "./values.js";

/** A member of a value, unless it is just what all objects inherit. */
function member(value: unknown, key: Key): unknown {
  if (value == null || (key in Object.prototype && !Object.hasOwn(value, key))) return undefined;
  return (value as Holder)[key];
}

/** To the nearest, and from a half to the even one. */
function round(x: number): number {
  const up = Math.round(x);
  return up - x === 0.5 && up % 2 ? up - 1 : up;
}

/**
 * Quantises a value. A number out of range, or a NaN, is an error unless `clamp` is set; then it is the
 * nearest in range, or zero. A value of the wrong type is always an error.
 */
export function toRow(layout: Layout, value: unknown, clamp: boolean, spend?: Spend, where = layout.name): Row {
  const row = copyRow(layout.zero);
  for (const field of layout.fields) {
    const given = layout.shape === field ? value : member(field.path.reduce(member, value), field.key);
    if (given == null) continue;
    const name = field.name ? `${where}.${field.name}` : where;
    if (field.lanes.length) {
      toLanes(field, given, clamp, name).forEach((lane, i) => {
        row.lanes[field.at + i] = lane | 0;
      });
    } else row.parts[field.at] = toPart(field, given, clamp, name, spend);
  }
  return row;
}

function wrongType(name: string, wanted: string): never {
  throw new TypeError(`${name} must be ${wanted}`);
}

/** Is told the least that a part counts for, before that is copied, and throws if it is too much. */
type Spend = (bytes: number) => void;

function toPart({ kind, elem }: Field, given: unknown, clamp: boolean, name: string, spend?: Spend): Part {
  const length = given instanceof Map ? given.size : (given as { length?: number }).length;
  spend?.((length ?? 0) * (elem?.size ?? 1));
  if (kind === Kind.Bytes) return given instanceof Uint8Array ? new Uint8Array(given) : wrongType(name, "a Uint8Array");
  if (!elem) return typeof given === "string" ? given : wrongType(name, "a string");
  let elements: unknown[];
  if (kind === Kind.List) elements = Array.isArray(given) ? given : wrongType(name, "an array");
  else if (given instanceof Map) elements = Array.from(given, ([Key, Value]) => ({ Used: true, Key, Value }));
  else wrongType(name, "a Map");
  return Array.from(elements, (element) => toRow(elem, element, clamp, spend, name));
}

function toLanes(field: Field, given: unknown, clamp: boolean, name: string): number[] {
  const { kind, bits, step, count } = field;
  const within = <N extends number | bigint>(n: N, min: N, max: N): N => {
    if (n >= min && n <= max) return n;
    if (!clamp) throw new RangeError(`${name} is out of range`);
    return n < min ? min : n > max ? max : (0 as N);
  };
  const float = (n: unknown, most = Number.MAX_VALUE): number =>
    typeof n === "number" ? within(n, -most, most) : wrongType(name, "made of numbers");
  const floats = (n: number, most?: number): number[] =>
    n > 1
      ? axes.slice(0, n).map((axis) => float(typeof given === "object" ? (member(given, axis) ?? 0) : null, most))
      : [float(given, most)];
  const wide = (min: bigint, max: bigint): bigint =>
    typeof given === "bigint" || Number.isInteger(given)
      ? within(BigInt(given as number), min, max)
      : wrongType(name, "a whole number");
  const signedHalves = (n: bigint): number[] => {
    const low = BigInt.asIntN(32, n);
    return [Number(low), Number((n - low) >> 32n)];
  };
  const { min, max } = field.lanes[0];

  switch (kind) {
    case Kind.Bool:
      return [typeof given === "boolean" ? +given : wrongType(name, "a boolean")];
    case Kind.Int:
      return [within(round(float(given)), min, max)];
    case Kind.Int64:
      return signedHalves(wide(-(1n << 63n), (1n << 63n) - 1n));
    case Kind.Uint64:
      return signedHalves(wide(0n, (1n << 64n) - 1n));
    case Kind.Ref:
      return signedHalves(Number.isInteger(given) ? fromId(given as number) : wrongType(name, "an object's id"));
    case Kind.Custom: {
      const n = wide(0n, (1n << BigInt(bits)) - 1n);
      return [Number(n & 0xffffffffn), Number(n >> 32n)].slice(0, field.lanes.length);
    }
    case Kind.Float32:
      return floats(count, 3.4028234663852886e38).map((x) => {
        scratch.setFloat32(0, x);
        return scratch.getInt32(0);
      });
    case Kind.Float64:
      return floats(count).flatMap((x) => {
        scratch.setFloat64(0, x);
        return [scratch.getInt32(4), scratch.getInt32(0)];
      });
    case Kind.Stepped:
      return floats(count).map((x) => within(round(x * (1 / step)), min, max));
    case Kind.Angle:
      return [(round(float(given) * (1 / step)) << (32 - bits)) >> (32 - bits)];
    default:
      return rotationLanes(field, floats(4));
  }
}

function rotationLanes(field: Field, parts: number[]): number[] {
  const largest = parts.reduce((best, part, i) => (Math.abs(part) > Math.abs(parts[best]) ? i : best), 0);
  if (!parts[largest]) return [0, 0, 0, 0];
  const scale = (Math.sign(parts[largest]) * rotationScale(field)) / Math.hypot(...parts);
  return [largest + 1, ...[1, 2, 3].map((i) => round(parts[(largest + i) & 3] * scale))];
}
