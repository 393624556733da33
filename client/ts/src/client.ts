// Drives the core in real time: picks a transport, answers what arrives, times out and resumes.
//
// Acks leave as packets arrive, and not from a frame or a timer, since a browser stops the one and
// slows the other in a background tab.

import type { Bytes } from "./bits.js";
import { Connection } from "./connection.js";
import { Core, type Untyped } from "./core.js";
import { type Join, parseJoin } from "./join.js";
import type { Link, Welcome } from "./link.js";
import { Reason } from "./reason.js";
import { describe, type Transport, type TransportName } from "./transport.js";

export interface Options {
  /** Use only this transport. By default it is the first that works of UDP, WebTransport and WebSocket. */
  transport?: TransportName;
  /** Gives up connecting. It has no effect once `connect` has resolved. */
  signal?: AbortSignal;
  /** About how many bytes the mirror may take before the client closes as overloaded; by default 256 MiB. */
  maxMemory?: number;
}

const pollMillis = 25;
const silenceMillis = 10_000;
const shortestSilenceMillis = 1000;
const retryMillis = 500;
const lingerMillis = 5000;
const acksEvery = 16;

/** One player's connection to a node. */
export class Client<Types = Untyped> extends Core<Types> {
  /** Why the connection ended, once it has. */
  reason: Reason | undefined;
  /** Resolves with that. It never rejects. */
  readonly closed: Promise<Reason>;
  /** Whether the connection has timed out and the client is trying to come back. */
  resuming = false;

  private connection: Connection | undefined;
  private readonly timer: ReturnType<typeof setInterval>;
  private heardAt = 0;
  private dialledAt = 0;
  private resumeUntil = 0;
  private closeBy = Infinity;
  private delivered = false;
  private unanswered = 0;
  private flushing = false;
  private settle: (reason: Reason) => void = () => {};

  /** @internal */
  constructor(
    private readonly join: Join,
    private readonly transports: Transport[],
    maxMemory: number | undefined,
    private readonly joined: () => void,
  ) {
    super(maxMemory);
    this.closed = new Promise((resolve) => {
      this.settle = resolve;
    });
    this.timer = setInterval(() => this.check(), pollMillis);
    this.dial();
  }

  /** The transport in use. */
  get transport(): TransportName {
    return this.transports[0].name;
  }

  /**
   * Moves the clock on, and makes the inputs that are due: call it at the start of each frame. The mirror,
   * messages and the connection do not need it.
   */
  update(): void {
    if (this.reason) return;
    this.advance(performance.now());
    this.flush();
  }

  /** Waits up to 5 s for reliable messages to arrive, and leaves. It resolves with whether they all did. */
  async close(): Promise<boolean> {
    this.closeBy = Math.min(this.closeBy, performance.now() + lingerMillis);
    queueMicrotask(() => this.flush());
    await this.closed;
    return this.delivered;
  }

  /** @internal */
  protected override sending(): Link | undefined {
    if (!this.flushing) queueMicrotask(() => this.flush());
    this.flushing = true;
    return super.sending();
  }

  /** @internal */
  protected override welcomed(welcome: Welcome): void {
    this.resuming = false;
    super.welcomed(welcome);
    this.joined();
  }

  private dial(): void {
    const token = this.welcome?.resume ?? this.join.token;
    this.heardAt = this.dialledAt = performance.now();
    this.connection = new Connection(this.transports, { ...this.join, token }, this.host.stats, {
      established: () => {
        this.heardAt = performance.now();
        this.attach();
        this.flush();
      },
      packet: (packet, arrival, more) => this.receive(packet, arrival, more),
      failed: (reason) => this.lose(reason),
    });
  }

  private receive(packet: Bytes, arrival: number, more: boolean): void {
    this.heardAt = arrival;
    try {
      this.link?.receive(packet, arrival);
    } catch (error) {
      this.lose(error instanceof Reason ? error : new Reason("incompatible", describe(error)));
    }
    if (!more || ++this.unanswered >= acksEvery) this.flush();
  }

  private flush(): void {
    const now = performance.now();
    this.flushing = false;
    this.unanswered = 0;
    for (const packet of this.poll(now)) this.connection?.send(packet);
    const waits = this.closeBy === Infinity || (this.link?.backlog && !this.resuming && now < this.closeBy);
    if (!waits) this.end(new Reason("left"));
  }

  private check(): void {
    const now = performance.now();
    const { connection } = this;
    if (this.resuming && now > this.resumeUntil) this.end(new Reason("timed out", "the client could not resume"));
    else if (!connection) {
      if (now - this.dialledAt >= retryMillis) this.dial();
    } else if (now - this.heardAt > this.patience) this.lose(connection.timedOut);
    else connection.poll(now);
    this.flush();
  }

  /** How long the node may be silent. To wait longer than the node does would use up the time to resume in. */
  private get patience(): number {
    const { welcome } = this;
    if (!welcome || this.resuming) return silenceMillis;
    return Math.max(welcome.timeoutMillis, welcome.resume ? shortestSilenceMillis : silenceMillis);
  }

  /** Goes on to resuming if it can, and otherwise ends. */
  private lose(reason: Reason): void {
    const { welcome } = this;
    if (reason.cause !== "timed out" || !welcome?.resume) {
      this.end(reason);
      return;
    }
    if (!this.resuming) this.resumeUntil = this.heardAt + welcome.timeoutMillis + welcome.resumeMillis;
    this.resuming = true;
    void this.hangUp();
  }

  private hangUp(): Promise<void> | undefined {
    const closing = this.connection?.close();
    this.connection = undefined;
    this.detach();
    return closing;
  }

  /** @internal */
  end(reason: Reason): void {
    if (this.reason) return;
    this.reason = reason;
    this.delivered = !this.resuming && !this.link?.backlog;
    this.resuming = false;
    clearInterval(this.timer);
    const farewell = this.link?.farewell(reason);
    if (farewell) for (let i = 0; i < 3; i++) this.connection?.send(farewell);
    void Promise.resolve(this.hangUp()).then(() => this.settle(reason));
  }
}

/** `connect`, on a platform that has these transports. */
export async function connectBy<Types>(all: Transport[], joinString: string, options: Options): Promise<Client<Types>> {
  const { transport, signal, maxMemory } = options;
  const join = parseJoin(joinString);
  const wanted = all.filter(({ name }) => !transport || name === transport);
  const usable = wanted.filter((t) => !t.lacks(join));
  if (!wanted.length) throw new TypeError(`there is no transport called ${transport} here`);
  if (!usable.length) throw new TypeError(wanted.map((t) => `${t.name}: ${t.lacks(join)}`).join("; "));
  if (!globalThis.crypto?.subtle) throw new TypeError("Web Crypto is missing: serve the page from https or localhost");
  if (maxMemory !== undefined && !(maxMemory > 0)) throw new RangeError("maxMemory is not a positive number");
  signal?.throwIfAborted();

  const abort = (): void => client.end(new Reason("left"));
  let joined = (): void => {};
  const client = new Client<Types>(join, usable, maxMemory, () => joined());
  signal?.addEventListener("abort", abort);
  try {
    return await new Promise((resolve, reject) => {
      joined = () => resolve(client);
      void client.closed.then((reason) => reject(signal?.aborted ? signal.reason : reason));
    });
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}
