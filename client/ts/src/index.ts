// The repnode client. docs/typescript.md is its manual, and docs/protocol.md what it speaks.
//
// Only client.ts, connection.ts and the transports have sockets, timers or a clock. All that the node
// sends is checked, and what is wrong closes the connection with a Reason.

import { type Client, connectBy, type Options } from "./client.js";
import type { Untyped } from "./core.js";
import { webSocket, webTransport } from "./transport.js";

export type { Client, Options } from "./client.js";
export type { Clock } from "./clock.js";
export type { Inputs } from "./inputs.js";
export type { Stats } from "./link.js";
export type { Change, Departure, Entity, Hooks, Objects } from "./objects.js";
export type { Prediction } from "./predict.js";
export { type Cause, Reason } from "./reason.js";
export type { TransportName } from "./transport.js";
export type { Quat, Vec2, Vec3 } from "./values.js";

/**
 * Joins a node, and resolves once it has admitted the player and sent its schema. A refusal or a time-out
 * rejects with a `Reason`. Set message handlers before the next `await`, and none is missed.
 *
 * `Types` has the state of each class, message and input, by its name on the node.
 */
export function connect<Types = Untyped>(joinString: string, options: Options = {}): Promise<Client<Types>> {
  return connectBy([webTransport, webSocket], joinString, options);
}
