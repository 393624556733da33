// The game's end of the link: length-delimited messages on a socket, and a promise for each answer.

import type { Socket } from "node:net";
import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { sizeDelimitedDecodeStream, sizeDelimitedEncode } from "@bufbuild/protobuf/wire";
import { FromGameSchema, type FromNode, FromNodeSchema, type Identity } from "./gen/bridge_pb.js";

type Request = MessageInitShape<typeof FromGameSchema>["body"];
type Answer<Case> = Extract<FromNode["body"], { case: Case }>["value"];

/** Returns why a player may not join, or nothing. */
export type Doorman = (who: Identity) => string | undefined;

/** A refusal is a bug in the game, so here it ends the link, as does anything else that goes wrong. */
export class Link {
  private waiting: { resolve: (answer: FromNode["body"]) => void; reject: (error: Error) => void }[] = [];
  private error?: Error;

  constructor(
    private socket: Socket,
    private doorman: Doorman,
  ) {
    this.read().catch((error: Error) => {
      this.error = error;
      for (const { reject } of this.waiting) reject(error);
    });
  }

  /** Sends a message that has no answer. */
  tell(body: Request): void {
    if (this.error) throw this.error;
    this.socket.write(sizeDelimitedEncode(FromGameSchema, create(FromGameSchema, { body })));
  }

  /** Sends a message, and waits for its answer. Answers come in order. */
  async ask<Case extends FromNode["body"]["case"]>(body: Request, wanted: Case): Promise<Answer<Case>> {
    this.tell(body);
    const answer = await new Promise<FromNode["body"]>((resolve, reject) => this.waiting.push({ resolve, reject }));
    if (answer.case !== wanted) throw new Error(`the node sent ${answer.case}, not ${wanted}`);
    return answer.value as Answer<Case>;
  }

  private async read(): Promise<never> {
    for await (const { body } of sizeDelimitedDecodeStream(FromNodeSchema, this.socket)) {
      switch (body.case) {
        case "refusal":
          throw new Error(`refused: ${body.value.text}`);
        case "goodbye":
          throw new Error(body.value.reason);
        case "admission": {
          const reason = body.value.who && this.doorman(body.value.who);
          this.tell({ case: "verdict", value: { number: body.value.number, admit: !reason, reason } });
          break;
        }
        default:
          this.waiting.shift()?.resolve(body);
      }
    }
    throw new Error("the node has gone");
  }
}
