// Reads the movement that frames.go writes, one tick at a time.

import { openSync, readSync } from "node:fs";

/**
 * @typedef {object} Settings What the Go side says of a run.
 * @property {string} frames the file of the movement
 * @property {string} capture the file of the packets that the checked clients were sent
 * @property {number} slots
 * @property {number} conns
 * @property {number} radius
 * @property {number} ticks the last frame; the first is 0
 * @property {number} warmUp the last frame that is not measured
 * @property {number[]} checked clients
 * @property {number} stepsPerMetre
 * @property {number} stepsPerTurn
 */

/** Frame is the game's state at one tick, in columns by slot, and by client for the eyes. */
export class Frame {
  /** @param {Settings} settings */
  constructor({ slots, conns }) {
    this.bytes = new Uint8Array(4 * (6 * slots + 3 * conns));
    const { buffer } = this.bytes;
    /** Zero for an empty slot. */
    this.id = new Uint32Array(buffer, 0, slots);
    this.health = new Uint32Array(buffer, 4 * slots, slots);
    this.x = new Float32Array(buffer, 8 * slots, slots);
    this.y = new Float32Array(buffer, 12 * slots, slots);
    this.z = new Float32Array(buffer, 16 * slots, slots);
    this.yaw = new Float32Array(buffer, 20 * slots, slots);
    /** x, y and z of each client; NaN until it has a view. */
    this.eyes = new Float32Array(buffer, 24 * slots, 3 * conns);
  }
}

export class Scene {
  /** @param {string} json of the Settings */
  constructor(json) {
    /** @type {Settings} */
    this.settings = JSON.parse(json);
    this.file = openSync(this.settings.frames, "r");
    this.frame = new Frame(this.settings);
  }

  /**
   * Overwrites the one frame, as a game's tick would.
   * @param {number} tick
   */
  at(tick) {
    const { bytes } = this.frame;
    if (readSync(this.file, bytes, 0, bytes.length, tick * bytes.length) !== bytes.length) {
      throw new Error(`${this.settings.frames} ends before tick ${tick}`);
    }
    return this.frame;
  }
}

/**
 * Rounds to a whole step, of which a mask keeps the low bits.
 * @param {number} value
 * @param {number} stepsPerUnit
 * @param {number} mask
 */
export function quantise(value, stepsPerUnit, mask) {
  return Math.floor(value * stepsPerUnit + 0.5) & mask;
}
