// The rule of movement, as in ../../move.go. Go rounds each float32 value, so each is rounded here:
// with the same bits on both sides, the node never has to correct a prediction.

import type { Body, Command, Point, Rules } from "./royale.js";

const f32 = Math.fround;

/** Moves a body on by one tick. */
export function step(body: Body, command: Command, tickRate: number, rules: Rules): void {
  body.Yaw = f32(command.Yaw);
  if (!command.Run) return;
  const to = ahead(body.Pos, f32(body.Yaw + f32(command.Veer)), f32(rules.Speed / tickRate));
  body.Pos.x = Math.min(Math.max(to.x, 0), rules.IslandSize);
  body.Pos.y = Math.min(Math.max(to.y, 0), rules.IslandSize);
}

export function ahead(from: Point, yaw: number, length: number): Point {
  return {
    x: f32(f32(from.x) + f32(length * f32(Math.cos(yaw)))),
    y: f32(f32(from.y) + f32(length * f32(Math.sin(yaw)))),
  };
}

export function distance(a: Point, b: Point): number {
  return Math.hypot(b.x - a.x, b.y - a.y);
}

export function bearing(from: Point, to: Point): number {
  return Math.atan2(to.y - from.y, to.x - from.x);
}
