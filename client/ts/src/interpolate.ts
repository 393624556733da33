// Draws an object between two of its states, by the rule with which the node rewinds it.

import { type Field, Kind, type Layout, type Row } from "./catalog.js";
import { axes, floatAt, type Holder, holderOf, rotationAt, store, toValue, vector } from "./values.js";

/** States further apart than so many ticks are a rest, and then a step. */
const longestGlide = 8;
const mostStates = 256;

interface State {
  tick: number;
  /** When the object sets off for here from the state before. */
  start: number;
  lanes: number[];
}

/** An object's recent states, oldest first. */
export class Trail<T> {
  private readonly states: State[] = [];
  private readonly drawn: T;
  /** About the most memory that its states have taken, besides the first. */
  weight = 0;

  constructor(
    private readonly layout: Layout,
    row: Row,
  ) {
    this.drawn = toValue(layout, row);
  }

  add(tick: number, lanes: number[], render: number): void {
    const { states } = this;
    const last = states.at(-1)?.tick ?? -Infinity;
    // It cannot set off in what has been drawn already, or it would jump.
    const start = tick - last > longestGlide ? tick - 1 : Math.min(Math.max(last, render), tick - 1);
    let spare: State | undefined;
    while (states.length >= mostStates || (states.length > 1 && states[1].tick <= render)) spare = states.shift();
    const state = spare ?? { tick, start, lanes: lanes.slice() };
    state.tick = tick;
    state.start = start;
    for (let i = 0; i < lanes.length; i++) state.lanes[i] = lanes[i];
    states.push(state);
    this.weight = Math.max(this.weight, (states.length - 1) * (64 + 8 * lanes.length));
  }

  /** A render time of zero is not yet known, and gives the newest state. */
  at(render: number, newest: T): T {
    const { states, layout, drawn } = this;
    let i = states.length - 1;
    while (render && i > 0 && states[i].tick > render) i--;
    const from = states[i];
    const to = states[i + 1] ?? from;
    const ticks = to.tick - from.tick > longestGlide ? 1 : to.tick - from.tick;
    const share = ticks && (render - to.start) / (to.tick - to.start);
    const glides = share > 0 && !layout.fields.some((f) => f.position && teleported(f, from.lanes, to.lanes, ticks));

    const row = { ...layout.zero, lanes: from.lanes };
    for (const field of layout.fields) {
      if (!field.lanes.length) holderOf(field, drawn)[field.key] = holderOf(field, newest)[field.key];
      else if (glides && field.kind >= Kind.Float32) blend(field, from.lanes, to.lanes, share, holderOf(field, drawn));
      else store(field, row, drawn);
    }
    return drawn;
  }
}

function teleported(field: Field, from: number[], to: number[], ticks: number): boolean {
  let squared = 0;
  for (let i = 0; i < field.count; i++) squared += (floatAt(field, to, i) - floatAt(field, from, i)) ** 2;
  return squared > (field.snap * ticks) ** 2;
}

function blend(field: Field, from: number[], to: number[], share: number, into: Holder): void {
  const { at, key, count } = field;
  if (field.kind === Kind.Rotation) {
    into[key] = vector(blendRotations(rotationAt(field, from), rotationAt(field, to), share));
  } else if (field.kind === Kind.Angle) {
    const shift = 32 - field.bits;
    const turn = 2 ** field.bits;
    const steps = from[at] + share * (((to[at] - from[at]) << shift) >> shift);
    into[key] = (steps - turn * Math.floor(steps / turn + 0.5)) * field.step;
  } else {
    for (let i = 0; i < count; i++) {
      const start = floatAt(field, from, i);
      const value = start + share * (floatAt(field, to, i) - start);
      if (count > 1) (into[key] as Holder)[axes[i]] = value;
      else into[key] = value;
    }
  }
}

/** Along the shorter arc. There is none to or from the zero quaternion. */
function blendRotations(from: number[], to: number[], share: number): number[] {
  if (!from.some(Boolean) || !to.some(Boolean)) return from;
  const cosine = from.reduce((dot, part, i) => dot + part * to[i], 0);
  const angle = Math.acos(Math.min(Math.abs(cosine), 1));
  const weight = (w: number): number => (angle > 1e-3 ? Math.sin(w * angle) / Math.sin(angle) : w);
  return from.map((part, i) => weight(1 - share) * part + weight(share) * (cosine < 0 ? -to[i] : to[i]));
}
