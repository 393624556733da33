// Usage: node dist/main.js [SOCKET [PLAYER...]]
// Attaches to repnode serve, prints a join string for each player, and runs the game until Ctrl-C.

import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { doorman, Game, hello, tickRate } from "./game.js";
import { Link } from "./link.js";

async function main(path = "repnode.sock", ...players: string[]): Promise<void> {
  const socket = connect(path);
  const link = new Link(socket, doorman);
  await link.ask({ case: "hello", value: hello }, "welcome");
  for (const name of players) {
    const { join } = await link.ask({ case: "invite", value: { who: { name } } }, "invitation");
    console.log(name, join);
  }

  let running = true;
  process.once("SIGINT", () => {
    running = false;
  });
  const game = new Game();
  for (let due = performance.now(); running; await sleep(Math.max(0, due - performance.now()))) {
    const events = await link.ask({ case: "begin", value: {} }, "events");
    link.tell({ case: "commit", value: { tick: events.tick, changes: game.step(events) } });
    due = Math.max(due + 1000 / tickRate, performance.now()); // ticks that a stall took are not made up
  }
  link.tell({ case: "goodbye", value: { reason: "thanks for playing" } });
  socket.end();
}

main(...process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
