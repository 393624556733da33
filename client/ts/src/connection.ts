// One encrypted connection on one socket: the handshake, and then packets in the order of their arrival.

import type { Bytes } from "./bits.js";
import type { Join } from "./join.js";
import { Reason } from "./reason.js";
import { Handshake, maxDatagram, Session } from "./secure.js";
import { describe, type Socket, type Transport } from "./transport.js";

const helloMillis = 200;
/** The datagrams that can wait to be decrypted or encrypted. */
const maxWaiting = 1024;

export interface ConnectionEvents {
  established(): void;
  /** `more` says that others have arrived behind it. */
  packet(packet: Bytes, arrival: number, more: boolean): void;
  failed(reason: Reason): void;
}

export class Connection {
  /** Once there is one, the token may be spent. */
  session: Session | undefined;
  private handshake: Handshake | undefined;
  private socket: Socket | undefined;
  private isOpen = false;
  private over = false;
  private helloAt = 0;
  // Web Crypto is asynchronous. These keep its results in order.
  private incoming: Promise<unknown>;
  private outgoing: Promise<unknown> = Promise.resolve();
  private arrived = 0;
  private leaving = 0;

  constructor(
    readonly transport: Transport,
    join: Join,
    private readonly bytes: { bytesReceived: number; bytesSent: number },
    private readonly events: ConnectionEvents,
  ) {
    this.incoming = this.start(join).catch((error) => this.fail(error));
  }

  private async start(join: Join): Promise<void> {
    this.handshake = await Handshake.start(join.nodeKey, join.token);
    if (this.over) return;
    this.socket = this.transport.open(join, {
      opened: () => {
        this.isOpen = true;
        this.sendHello();
      },
      received: (datagram) => this.receive(datagram),
      // Behind what has arrived, which may say why.
      closed: (why) => this.inTurn(() => this.fail(why)),
    });
  }

  /** How far it got, for a time-out. */
  get progress(): string {
    if (this.session) return "the node fell silent";
    if (!this.isOpen) return "it did not open";
    return this.handshake?.hasCookie
      ? "the node did not answer; is its key the join string's?"
      : "the node did not answer";
  }

  private fail(error: unknown): void {
    if (!this.over) this.events.failed(error instanceof Reason ? error : new Reason("timed out", describe(error)));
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
      if (opened.packet) this.events.packet(opened.packet, arrival, this.arrived > 0);
    });
  }

  private async shake(datagram: Bytes): Promise<undefined> {
    const result = await this.handshake?.receive(datagram);
    if (this.over) return;
    if (result instanceof Session) {
      this.session = result;
      this.events.established();
    } else if (result) this.sendHello();
  }

  private sendHello(): void {
    this.helloAt = performance.now();
    if (this.handshake && !this.over) this.write(this.handshake.hello);
  }

  /** Repeats the hello if it is time to. */
  poll(now: number): void {
    if (this.isOpen && !this.session && now - this.helloAt >= helloMillis) this.sendHello();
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
  }
}
