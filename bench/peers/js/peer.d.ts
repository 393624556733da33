import type { Frame, Scene } from "./scene.js";

/** A library's sending side, with whatever a game would have to add to do repnode's job. */
export interface Server {
  /** Forgets all objects and starts every client anew. */
  restart(): void;
  /** Turns a frame into a packet for each client, and returns how many objects they see between them. All of it is timed. */
  tick(frame: Frame, packets: (Uint8Array | ArrayBuffer)[]): number;
}

/** An actor in steps: centimetres modulo 65,536, and 1,024ths of a turn. */
export interface Actor {
  x: number;
  y: number;
  z: number;
  yaw: number;
  health: number;
}

/** A library's receiving side. */
export interface Client {
  /** Applies a packet, which is the whole of its buffer. Only this is timed. */
  decode(packet: Uint8Array<ArrayBuffer>): void;
  /** Returns the objects that the client has after a tick's packets, by id. */
  mirror(frame: Frame): Map<number, Actor>;
}

/** What the module of a library exports. */
export interface Peer {
  newServer(scene: Scene): Server;
  newClient(scene: Scene): Client;
  /** How near to the edge of a view, in metres, it may take an object to be on either side. */
  blur?: number;
}
