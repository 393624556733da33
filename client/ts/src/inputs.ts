// The stream of inputs: one for each of the node's ticks, made early enough to be there in time.

import { type Bytes, same, Writer } from "./bits.js";
import type { MessageType, Row } from "./catalog.js";
import { type Estimator, lagUnit, resendAfter } from "./clock.js";
import { encodeMessage } from "./messages.js";
import type { Objects } from "./objects.js";
import { inputWindow, Prediction } from "./predict.js";
import { toRow } from "./quantise.js";
import { toValue } from "./values.js";

const longestRun = 8;
/** The inputs that go again with each new one. */
const older = 3;

interface Made {
  tick: number;
  row: Row;
  message: Bytes;
  lag: number;
}

export class Inputs<I> {
  /** The tick of the newest input, which is the tick that predictions are of. */
  tick = 0;
  private readonly made: (Made | undefined)[] = Array(inputWindow).fill(undefined);
  private readonly predictions: Pick<Prediction<unknown>, "reconcile" | "advance">[] = [];
  private sent = 0;
  private sentAt = 0;

  /** @internal */
  constructor(
    private readonly type: MessageType,
    private readonly sample: () => Partial<I>,
    private readonly predicted: (className: string) => boolean,
  ) {}

  /**
   * Runs `step` on each root of the class that the player owns, once for each input. When the node's
   * state arrives it starts again from that, and replays the inputs since. `step` changes the state
   * that it is given, as the node's game does.
   */
  predict<T>(objects: Objects<T>, step: (state: T, input: Readonly<I>) => void): Prediction<T> {
    if (!this.predicted(objects.className)) throw new TypeError(`the node's ${objects.className} is not Predicted`);
    const prediction = new Prediction(objects, (state, tick) => {
      const made = this.at(tick);
      if (made) step(state, toValue(this.type, made.row));
    });
    this.predictions.push(prediction);
    return prediction;
  }

  private at(tick: number): Made | undefined {
    const made = this.made[tick % inputWindow];
    return made?.tick === tick ? made : undefined;
  }

  /** @internal Makes the inputs that are due. `heard` is the newest tick from the node. */
  update(clock: Estimator, heard: number): void {
    for (const prediction of this.predictions) prediction.reconcile(this.tick);
    if (!clock.synced) return;
    const due = Math.min(Math.floor(clock.tick + clock.lead), heard + inputWindow / 2);
    const late = Math.floor(clock.tick + (clock.roundTrip / 2) * clock.rate);
    // Inputs that could no longer be in time are not made.
    if (!this.tick || (this.tick < late && due > this.tick + longestRun) || due > this.tick + inputWindow)
      this.tick = due;
    while (this.tick < due) {
      const tick = this.tick + 1;
      const row = toRow(this.type, this.sample(), true);
      const lag = clock.render && Math.floor(Math.max(tick - clock.render, 0) * lagUnit);
      this.made[tick % inputWindow] = { tick, row, lag, message: encodeMessage(this.type, 0, row) };
      this.tick = tick;
      for (const prediction of this.predictions) prediction.advance(tick);
    }
  }

  /** @internal The body of an inputs extension, if there is a new input or it is time for another copy. */
  write(clock: Estimator, heard: number, now: number): Bytes | undefined {
    const again = clock.copies > 1 && (now - this.sentAt) * clock.rate >= resendAfter;
    if (this.tick === this.sent && !again) return undefined;
    const most = Math.min(this.tick - this.sent + older, this.tick - heard, longestRun);
    const run: Made[] = [];
    for (let made = this.at(this.tick); made && run.length < most; made = this.at(made.tick - 1)) run.push(made);
    if (!run.length) return undefined;
    this.sent = this.tick;
    this.sentAt = now;

    const w = new Writer().u(16, this.tick).u(3, run.length - 1);
    run.forEach(({ lag, message }, i) => {
      const repeats = i > 0 && same(message, run[i - 1].message);
      w.num(10, lag).u(1, +repeats);
      if (!repeats) w.blob(message);
    });
    return w.finish();
  }
}
