// The game: runners steer around a field, pick up coins and chat. It knows nothing of who sees what.

import type { MessageInitShape } from "@bufbuild/protobuf";
import {
  type ChangeSchema,
  type Event,
  type Events,
  type HelloSchema,
  type Identity,
  type Inputs,
  Type,
} from "./gen/bridge_pb.js";

type Change = MessageInitShape<typeof ChangeSchema>;

export const tickRate = 30;
const edge = 20; // metres from the centre
const speed = 6; // metres a second
const reach = 1;
const coinCount = 12;

const position = { name: "Pos", type: Type.VEC2, options: "position,step=0.01" };
const text = { name: "Text", type: Type.STRING };

export const hello = {
  version: 1,
  tickRate,
  admits: true,
  classes: [
    { name: "Runner", fields: [position, { name: "Name", type: Type.STRING }, { name: "Score", type: Type.UINT32 }] },
    { name: "Coin", fields: [position], push: true },
  ],
  messages: [
    { name: "Say", fields: [text], fromClients: true },
    { name: "Said", fields: [{ name: "Who", type: Type.STRING }, text] },
  ],
  input: { name: "Steer", fields: [{ name: "Way", type: Type.VEC2, options: "step=0.1,min=-1,max=1" }] },
} satisfies MessageInitShape<typeof HelloSchema>;

export const doorman = (who: Identity) => (who.name.length > 20 ? "a name can have 20 letters at most" : undefined);

interface Thing {
  id: number;
  x: number;
  y: number;
}

interface Runner extends Thing {
  name: string;
  score: number;
}

export class Game {
  private lastId = 0;
  private changes: Change[] = [];
  private coins = new Set<Thing>();
  private runners = new Map<number, Runner>(); // by player
  private bot = this.addRunner(0, "bot"); // no player has the id 0

  /** Runs a tick, and returns all that it changed. */
  step({ events, inputs }: Events): Change[] {
    for (const event of events) this.handle(event);
    if (inputs) this.steer(inputs);
    while (this.coins.size < coinCount) this.addCoin();
    const [goal] = this.coins;
    move(this.bot, goal.x - this.bot.x, goal.y - this.bot.y);

    const runners = [...this.runners.values()];
    for (const runner of runners) this.collect(runner);
    // There is no need to track what changed: the node finds that out, and sends players nothing else.
    const columns = [
      { field: "Pos", floats: runners.flatMap((r) => [r.x, r.y]) },
      { field: "Score", uints: runners.map((r) => r.score) },
    ];
    this.change({ case: "update", value: { objects: runners.map((r) => r.id), columns } });
    return this.changes.splice(0);
  }

  private change(what: Change["what"]): void {
    this.changes.push({ what } as Change);
  }

  private handle({ player, what }: Event): void {
    const runner = this.runners.get(player);
    if (what.case === "joined") {
      this.change({ case: "setPlayer", value: { player, control: this.addRunner(player, what.value.name).id } });
    } else if (what.case === "left" && runner) {
      this.runners.delete(player);
      this.change({ case: "end", value: { objects: [runner.id] } });
    } else if (what.case === "message" && runner) {
      const columns = [{ field: "Who", strings: [runner.name] }, ...what.value.columns];
      this.change({ case: "send", value: { type: "Said", columns } });
    } else if (what.case === "draining") {
      const columns = [
        { field: "Who", strings: ["server"] },
        { field: "Text", strings: [`closing within ${what.value.timeMs / 1000} s`] },
      ];
      this.change({ case: "send", value: { type: "Said", columns } });
    } else if (what.case === "fault") {
      console.warn(what.value.text);
    }
  }

  private steer({ players, columns: [way] }: Inputs): void {
    players.forEach((player, row) => {
      const runner = this.runners.get(player);
      if (runner) move(runner, way.floats[2 * row], way.floats[2 * row + 1]);
    });
  }

  private addRunner(player: number, name: string): Runner {
    const runner = { id: ++this.lastId, x: 0, y: 0, name, score: 0 };
    this.runners.set(player, runner);
    const columns = [{ field: "Name", strings: [name] }];
    this.change({ case: "spawn", value: { className: "Runner", objects: [runner.id], columns } });
    return runner;
  }

  private addCoin(): void {
    const anywhere = () => (2 * Math.random() - 1) * edge;
    const coin = { id: ++this.lastId, x: anywhere(), y: anywhere() };
    this.coins.add(coin);
    const columns = [{ field: "Pos", floats: [coin.x, coin.y] }];
    this.change({ case: "spawn", value: { className: "Coin", objects: [coin.id], columns } });
  }

  private collect(runner: Runner): void {
    for (const coin of this.coins) {
      if (Math.hypot(coin.x - runner.x, coin.y - runner.y) > reach) continue;
      runner.score++;
      this.coins.delete(coin);
      this.change({ case: "end", value: { objects: [coin.id] } });
    }
  }
}

function move(runner: Runner, x: number, y: number): void {
  const stride = speed / tickRate / Math.max(1, Math.hypot(x, y));
  const inside = (at: number) => Math.min(Math.max(at, -edge), edge);
  runner.x = inside(runner.x + x * stride);
  runner.y = inside(runner.y + y * stride);
}
