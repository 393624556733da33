// One encrypted connection: the handshake, and then packets in the order of their arrival. It outlives
// its socket, since to the node a new one is just a change of address.

import type { Bytes } from "./bits.js";
import type { Join } from "./join.js";
import { Reason } from "./reason.js";
import { Handshake, maxDatagram, Session } from "./secure.js";
import { describe, openSocket, type Socket, type Transport } from "./transport.js";

const helloMillis = 200;
/** How long a transport has to get through, if there is another to try. */
const fallbackMillis = 3000;
const reopenMillis = 500;
/** The datagrams that can wait to be decrypted or encrypted. */
const maxWaiting = 1024;

export interface ConnectionEvents {
  established(): void;
  /** `more` says that others have arrived behind it. */
  packet(packet: Bytes, arrival: number, more: boolean): void;
  failed(reason: Reason): void;
}

export class Connection {
  private session: Session | undefined;
  private handshake: Handshake | undefined;
  private socket: Socket | undefined;
  private isOpen = false;
  /** Whether the session has had a packet by this socket. */
  private proven = false;
  private over = false;
  private openedAt = 0;
  private helloAt = 0;
  /** Why each transport last failed. */
  private readonly failures = new Map<Transport, string>();
  // Web Crypto is asynchronous. These keep its results in order.
  private incoming: Promise<unknown> = Promise.resolve();
  private outgoing: Promise<unknown> = Promise.resolve();
  private arrived = 0;
  private leaving = 0;

  /** The first of `transports` is the one in use; it is moved to the end if it fails. */
  constructor(
    private readonly transports: Transport[],
    private readonly join: Join,
    private readonly bytes: { bytesReceived: number; bytesSent: number },
    private readonly events: ConnectionEvents,
  ) {
    this.open();
  }

  private open(): void {
    this.openedAt = performance.now();
    this.isOpen = this.proven = false;
    this.handshake = undefined;
    const socket: Socket = openSocket(this.transports[0], this.join, {
      opened: () =>
        this.inTurn(async () => {
          if (!this.session) this.handshake = await Handshake.start(this.join.nodeKey, this.join.token);
          if (socket !== this.socket) return;
          this.isOpen = true;
          if (this.session) this.send(new Uint8Array());
          else this.sendHello();
        }),
      received: (datagram) => socket === this.socket && this.receive(datagram),
      // Behind what has arrived, which may say why.
      closed: (why) => this.inTurn(() => socket === this.socket && this.drop(why)),
    });
    this.socket = socket;
  }

  /** Gives up a socket. Before there is a session, each transport has one try. */
  private drop(why: string): void {
    this.socket?.close();
    this.socket = undefined;
    this.failures.set(this.transports[0], why);
    if (!this.session && this.failures.size === this.transports.length) throw this.timedOut;
    if (!this.proven) this.transports.push(this.transports.shift() as Transport);
    // At once if it can, since a background tab may have no timer for a minute.
    if (!this.session || performance.now() - this.openedAt >= reopenMillis) this.open();
  }

  private get progress(): string {
    if (!this.isOpen) return "it did not open";
    if (this.session) return "the node fell silent";
    return `the node did not answer${this.handshake?.hasCookie ? "; is its key the join string's?" : ""}`;
  }

  /** The reason for giving up now, with how far each transport got. */
  get timedOut(): Reason {
    const failures = new Map(this.failures);
    if (this.socket) failures.set(this.transports[0], this.progress);
    return new Reason("timed out", Array.from(failures, ([{ name }, why]) => `${name}: ${why}`).join("; "));
  }

  /** Repeats the hello, or tries another socket, if it is time to. */
  poll(now: number): void {
    const { socket, session, transports } = this;
    const { size } = this.failures;
    // The socket that made the session is kept until it closes. So is one that brought a cookie: it gets
    // through, and a node that is slow to admit would be no quicker by a worse transport.
    const hasOther = session
      ? size > 0 && transports.length > 1
      : size + 1 < transports.length && !this.handshake?.hasCookie;
    const age = now - this.openedAt;
    if (this.over) return;
    if (!socket) {
      if (age >= reopenMillis) this.open();
    } else if (hasOther && !this.proven && age >= fallbackMillis) {
      this.drop(this.progress);
    } else if (this.isOpen && !session && now - this.helloAt >= helloMillis) this.sendHello();
  }

  private fail(error: unknown): void {
    if (!this.over) this.events.failed(error instanceof Reason ? error : new Reason("incompatible", describe(error)));
  }

  private inTurn(task: () => unknown): void {
    this.incoming = this.incoming.then(() => this.over || task()).catch((error) => this.fail(error));
  }

  private receive(datagram: Bytes): void {
    if (this.over || datagram.length > maxDatagram || this.arrived >= maxWaiting) return;
    const arrival = performance.now();
    const opening = this.session?.open(datagram);
    this.bytes.bytesReceived += datagram.length;
    this.arrived++;
    this.inTurn(async () => {
      const opened = await (opening ?? this.session?.open(datagram) ?? this.shake(datagram));
      this.arrived--;
      if (this.over || !opened) return;
      if (opened.refusal) throw opened.refusal;
      if (opened.reply) this.write(opened.reply);
      if (!opened.packet) return;
      this.proven = true;
      this.events.packet(opened.packet, arrival, this.arrived > 0);
    });
  }

  private async shake(datagram: Bytes): Promise<undefined> {
    const result = await this.handshake?.receive(datagram);
    if (this.over) return;
    if (result instanceof Session) {
      this.session = result;
      this.failures.clear();
      this.events.established();
    } else if (result) this.sendHello();
  }

  private sendHello(): void {
    this.helloAt = performance.now();
    if (this.handshake) this.write(this.handshake.hello);
  }

  private write(datagram: Bytes): void {
    this.bytes.bytesSent += datagram.length;
    this.socket?.send(datagram);
  }

  send(packet: Bytes): void {
    if (!this.session || this.over || this.leaving >= maxWaiting) return;
    const sealing = this.session.seal(packet);
    this.leaving++;
    this.outgoing = this.outgoing
      .then(async () => this.write(await sealing))
      .catch((error) => this.fail(error))
      .finally(() => this.leaving--);
  }

  /** Closes the socket once all that was sent has left. No event follows. */
  async close(): Promise<void> {
    this.over = true;
    await this.outgoing;
    this.socket?.close();
    this.socket = undefined;
  }
}
