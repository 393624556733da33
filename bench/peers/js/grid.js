/** @import { Frame, Settings } from "./scene.js" */

/**
 * Grid finds who sees what, which neither library does. It is sorted anew each tick, so that a row of
 * cells is one run of positions, and it allocates nothing.
 */
export class Grid {
  /** @param {Settings} settings */
  constructor({ slots, radius }) {
    this.radius = radius;
    this.mostAcross = Math.ceil(Math.sqrt(slots));
    this.starts = new Int32Array((this.mostAcross + 1) ** 2 + 2);
    this.cells = new Int32Array(slots);
    this.slots = new Int32Array(slots);
    this.points = new Float32Array(3 * slots);
    /** The slots that the last query found. It writes one past them. */
    this.hits = new Int32Array(slots + 1);
    this.left = this.bottom = this.perMetre = 0.5;
    this.across = 0;
  }

  /** @param {Frame} frame */
  sort(frame) {
    this.#fit(frame);
    const { id, x, y, z } = frame;
    const { starts, cells, slots, points, left, bottom, perMetre, across } = this;
    const end = across * across + 2;
    starts.fill(0, 0, end);
    for (let slot = 0; slot < id.length; slot++) {
      if (id[slot] === 0) continue;
      cells[slot] = (((y[slot] - bottom) * perMetre) | 0) * across + (((x[slot] - left) * perMetre) | 0);
      starts[cells[slot] + 2]++;
    }
    for (let cell = 2; cell < end; cell++) starts[cell] += starts[cell - 1];
    for (let slot = 0; slot < id.length; slot++) {
      if (id[slot] === 0) continue;
      const i = starts[cells[slot] + 1]++;
      slots[i] = slot;
      points[3 * i] = x[slot];
      points[3 * i + 1] = y[slot];
      points[3 * i + 2] = z[slot];
    }
  }

  /**
   * Lays the cells over where the objects are, since a trace has no stated bounds.
   * @param {Frame} frame
   */
  #fit({ id, x, y }) {
    let left = Infinity;
    let right = -Infinity;
    let bottom = Infinity;
    let top = -Infinity;
    for (let slot = 0; slot < id.length; slot++) {
      if (id[slot] === 0) continue;
      if (x[slot] < left) left = x[slot];
      if (x[slot] > right) right = x[slot];
      if (y[slot] < bottom) bottom = y[slot];
      if (y[slot] > top) top = y[slot];
    }
    const side = Math.max(right - left, top - bottom, 0);
    this.left = left;
    this.bottom = bottom;
    this.perMetre = 1 / Math.max(this.radius / 2, side / this.mostAcross);
    this.across = ((side * this.perMetre) | 0) + 1;
  }

  /**
   * Fills hits with what a client sees, and returns how many that is.
   * @param {Frame} frame
   * @param {number} client
   */
  query({ eyes }, client) {
    const { starts, slots, points, hits, radius, left, bottom, perMetre, across } = this;
    const x = eyes[3 * client];
    const y = eyes[3 * client + 1];
    const z = eyes[3 * client + 2];
    const west = Math.max(Math.floor((x - radius - left) * perMetre), 0);
    const east = Math.min(Math.floor((x + radius - left) * perMetre), across - 1);
    const south = Math.max(Math.floor((y - radius - bottom) * perMetre), 0);
    const north = Math.min(Math.floor((y + radius - bottom) * perMetre), across - 1);
    if (!(west <= east && south <= north)) return 0;
    const limit = radius * radius;
    let count = 0;
    for (let row = south | 0; row <= north; row++) {
      const end = starts[row * across + (east | 0) + 1];
      for (let i = starts[row * across + (west | 0)]; i < end; i++) {
        const dx = points[3 * i] - x;
        const dy = points[3 * i + 1] - y;
        const dz = points[3 * i + 2] - z;
        hits[count] = slots[i];
        count += +(dx * dx + dy * dy + dz * dz <= limit);
      }
    }
    return count;
  }
}
