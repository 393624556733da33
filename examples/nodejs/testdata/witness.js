// Plays with the TypeScript client, and prints what it learns in the lines that e2e_test.go reads.

import { connect } from "../../../client/ts/dist/node.js";

const client = await connect(process.argv[2]);
const show = ({ id, tick, state: { Pos, Score = 0, Name = "coin" } }) =>
  console.log("object", id, tick, Name, Math.round(100 * Pos.x) + 0, Math.round(100 * Pos.y) + 0, Score);
for (const name of ["Runner", "Coin"]) {
  client.mirror(name, { spawn: show, change: show, despawn: ({ id }) => console.log("gone", id) });
}
client.on("Said", ({ Who, Text }) => console.log("said", Who, Text));
client.sendInputs("Steer", () => ({ Way: { x: 0, y: 1 } }));
client.send("Say", { Text: "hello" });

const frames = setInterval(() => client.update(), 10);
console.log("ended", (await client.closed).message);
clearInterval(frames);
