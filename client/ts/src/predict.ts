import type { Row } from "./catalog.js";
import type { Entity, Objects } from "./objects.js";
import { toRow } from "./quantise.js";
import { guarded } from "./reason.js";
import { sameRow } from "./rows.js";
import { toValue } from "./values.js";

/** The ticks ahead for which the node keeps inputs. */
export const inputWindow = 128;

/** About the most bytes that past predictions take. Without one, a correction goes unnoticed. */
const mostKept = 64 << 20;

interface Forecast<T> {
  /** The tick of the node's state that it starts from. */
  base: number;
  /** The tick that `value` is of. */
  tick: number;
  value: T;
  /** What was predicted of each tick since. */
  rows: Map<number, Row>;
}

/** The roots of one class that the player owns, as they will be once the inputs on their way have had their turn. */
export class Prediction<T> {
  /** Runs when the node's state is not what was predicted for its tick, so that the game can smooth the jump. */
  onCorrection: ((object: Entity<T>, was: Readonly<T>, now: Readonly<T>) => void) | undefined;
  /** How many times that has happened. */
  corrections = 0;
  private readonly forecasts = new Map<Entity<T>, Forecast<T>>();
  /** How many ticks of each forecast are kept. */
  private kept = inputWindow;

  /** @internal */
  constructor(
    private readonly objects: Objects<T>,
    private readonly step: (state: T, tick: number) => void,
  ) {}

  /** An object's predicted state as of the last `update`, or nothing if the player does not own it. */
  get(object: Entity<T>): Readonly<T> | undefined {
    return this.forecasts.get(object)?.value;
  }

  /** @internal Starts again from what the node has sent. There are inputs up to `newest`. */
  reconcile(newest: number): void {
    for (const object of this.forecasts.keys()) {
      if (!object.owned || this.objects.get(object.id) !== object) this.forecasts.delete(object);
    }
    let weight = 0;
    for (const { owned, layout, row } of this.objects) if (owned) weight += layout.weight + row.weight;
    this.kept = Math.min(inputWindow, Math.floor(mostKept / weight));
    for (const object of this.objects) {
      if (!object.owned || object.root !== object) continue;
      const was = this.forecasts.get(object);
      if (was?.base === object.tick) continue;
      // By way of a row of its own, so that `step` changes no collection that the mirror has.
      const value = toValue<T>(object.layout, toRow(object.layout, object.state, true));
      const now: Forecast<T> = { base: object.tick, tick: object.tick, value, rows: new Map() };
      this.run(object, now, newest);
      this.forecasts.set(object, now);

      const expected = was?.rows.get(object.tick);
      if (!was || !expected || sameRow(object.layout, expected, object.row)) continue;
      this.corrections++;
      guarded(this.onCorrection, object, was.value, now.value);
    }
  }

  /** @internal */
  advance(newest: number): void {
    for (const [object, forecast] of this.forecasts) this.run(object, forecast, newest);
  }

  /** The node quantises after each tick, so this does. */
  private run({ layout }: Entity<T>, forecast: Forecast<T>, newest: number): void {
    for (let tick = Math.max(forecast.tick, newest - inputWindow) + 1; tick <= newest; tick++) {
      this.step(forecast.value, tick);
      const row = toRow(layout, forecast.value, true);
      if (forecast.rows.size < this.kept) forecast.rows.set(tick, row);
      forecast.value = toValue(layout, row);
      forecast.tick = tick;
    }
  }
}
