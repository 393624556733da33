// Estimates the node's time from pongs, and how far behind it to draw and ahead of it to make inputs.
// The client's own times and spans are in milliseconds, and the node's in ticks.

/** What a client knows of the node's time and of the link to it. */
export interface Clock {
  /** Whether the node has answered. Until then `tick` is just the newest that was heard of. */
  readonly synced: boolean;
  /** The node's time at the last `update`, in ticks: tick n starts at n. */
  readonly tick: number;
  /** The time that `Entity.at` shows. It lags by what the link needs, and never goes back. */
  readonly render: number;
  /** In milliseconds. */
  readonly roundTrip: number;
  /** How far a round trip is from that, on average. */
  readonly jitter: number;
  /** The share of the node's packets that do not arrive. */
  readonly loss: number;
}

/** Inputs name their lag in these parts of a tick. */
export const lagUnit = 256;
/** The least ticks between two copies of an input. */
export const resendAfter = 0.4;

const timeSamples = 64;
const lossSamples = 512;
const slew = 0.05;
const snapMillis = 250;
const missMemoryMillis = 5000;

const clamp = (x: number, min: number, max: number): number => Math.min(Math.max(x, min), max);

export class Estimator implements Clock {
  synced = false;
  tick = 0;
  render = 0;
  roundTrip = 0;
  jitter = 0;
  /** Ticks in a millisecond. */
  rate = 0;
  /** How far ahead of `tick` inputs are made. */
  lead = 0;

  private delay = 0;
  private samples = 0;
  private outliers = 0;
  /** The node's time when the client's was zero, as measured, and as it is shown. */
  private origin = 0;
  private shownOrigin = 0;
  private packets = 0;
  /** It can dip below zero, as when the first packet to arrive was not the first sent. */
  private lost = 0;
  private missed = 0;
  private misses = 0;
  private frame = 0;
  private advancedAt = 0;

  get loss(): number {
    return Math.max(this.lost, 0);
  }

  get pingInterval(): number {
    return this.samples < timeSamples ? 20 : 100;
  }

  /** How many times something must be sent to be all but sure to arrive. */
  get copies(): number {
    if (this.loss > 0.015 || this.packets < 100) return 3;
    return this.loss > 0.001 || this.misses >= 1 ? 2 : 1;
  }

  /** Starts measuring anew, for a new connection. */
  restart(now: number): void {
    Object.assign(this, new Estimator(), { render: this.render, advancedAt: now });
  }

  setRate(ticksPerSecond: number, now: number): void {
    const shift = now * (this.rate - ticksPerSecond / 1000);
    this.origin += shift;
    this.shownOrigin += shift;
    this.rate = ticksPerSecond / 1000;
    this.samples = 0;
  }

  /** Notes a packet that skipped so many. One that fills a gap skipped fewer than none. */
  count(skipped: number): void {
    this.packets += Math.max(skipped + 1, 0);
    const span = Math.min(this.packets, lossSamples);
    this.lost += skipped < 0 ? -1 / span : (skipped - (skipped + 1) * this.lost) / Math.max(span, skipped + 1);
  }

  /** Takes a pong that left the node `since` after the start of `tick`. */
  measure(now: number, roundTrip: number, tick: number, since: number, missed: number): void {
    this.misses += (missed - this.missed) & 255;
    this.missed = missed;
    const origin = tick + Math.min(since * this.rate, 1) + (roundTrip / 2 - now) * this.rate;

    const tolerance = 4 * this.jitter + 5;
    const error = Math.max(Math.abs(roundTrip - this.roundTrip), Math.abs(origin - this.origin) / this.rate);
    if (this.samples >= 8 && error > tolerance) {
      this.jitter += (tolerance - this.jitter) / timeSamples;
      if (++this.outliers < 4) return;
      this.samples = 0;
    }
    this.outliers = 0;
    const n = Math.min(this.samples + 1, timeSamples);
    this.samples = n;
    if (n > 1) this.jitter += (Math.abs(roundTrip - this.roundTrip) - this.jitter) / (n - 1);
    this.roundTrip += (roundTrip - this.roundTrip) / n;
    this.origin += (origin - this.origin) / n;
  }

  /** Moves the node's time on to a frame. */
  advance(now: number, newestTick: number): void {
    const elapsed = now - this.advancedAt;
    this.advancedAt = now;
    this.frame += (Math.min(elapsed, 100) - this.frame) / 8;
    this.misses *= Math.exp(-elapsed / missMemoryMillis);
    if (!this.synced && !this.samples) {
      this.tick = newestTick;
      return;
    }
    const { rate, copies } = this;
    const jitter = this.samples < 8 ? Math.max(this.jitter, this.roundTrip / 10) : this.jitter;
    const oneWay = (this.roundTrip / 2 + 2 * jitter + 2) * rate;
    const frame = Math.max(this.frame * rate, 0.01);
    const spacing = Math.ceil(resendAfter / frame) * frame;
    const step = slew * elapsed * rate;
    const follow = (value: number, target: number, haste: number): number =>
      !this.synced || Math.abs(target - value) > snapMillis * rate
        ? target
        : value + clamp(target - value, -step, haste * step);

    this.shownOrigin = follow(this.shownOrigin, this.origin, 1);
    this.delay = follow(this.delay, oneWay + 1 + (copies - 1) / 2, 4);
    this.lead = follow(this.lead, oneWay + frame + (copies - 1) * spacing + clamp(this.misses / 2 - 1, 0, 4), 8);
    this.tick = this.shownOrigin + now * rate;
    this.synced = true;
  }

  /** It stays on the steps that an input can name, so that the node can rewind to just what was drawn. */
  advanceRender(): void {
    if (this.synced) this.render = Math.max(this.render, Math.floor((this.tick - this.delay) * lagUnit) / lagUnit);
  }
}
