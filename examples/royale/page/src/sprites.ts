// The look of each replicated thing.

import { ahead, bearing, distance } from "./move.js";
import { at, box, circle, label, line, type Pen, paint, stroke, turn } from "./pen.js";
import type { Body, Door, Fighter, Loot, Rules } from "./royale.js";
import { colours, type Effect, lifetimes, type Side } from "./scene.js";

const shadow = "#00201038";

export function drawFighter(pen: Pen, { Pos, Yaw, Health }: Fighter, side: Side): void {
  if (Health === 0) {
    at(pen, Pos, 0, () => drawGhost(pen, side));
    return;
  }
  paint(circle(pen, Pos.x + 0.25, Pos.y + 0.3, 1.25), shadow);
  at(pen, Pos, Yaw, () => {
    paint(box(pen, 0.6, -0.18, 2.1, 0.36, 0.1), "#39434a", colours.outline);
    paint(circle(pen, 1.85, 0.28, 0.3), "#f3cba0", colours.outline);
    paint(circle(pen, 1.15, -0.2, 0.3), "#f3cba0", colours.outline);
    paint(box(pen, -1.5, -0.7, 1, 1.4, 0.3), "#6d573b", colours.outline);
    paint(circle(pen, 0, 0, 1.1), colours[side], colours.outline, 0.2);
    paint(circle(pen, -0.12, 0, 0.6), "#00000030");
  });
}

function drawGhost(pen: Pen, side: Side): void {
  pen.globalAlpha = side === "self" ? 0.85 : 0.35;
  line(pen, 1, 1.1, 0.5, 0.7, 0, 1.1, -0.5, 0.7, -1, 1.1).arc(0, -0.2, 1, turn / 2, 0);
  pen.closePath();
  paint(pen, "#f4f8ff", colours[side], 0.2);
  for (const x of [-0.38, 0.38]) paint(circle(pen, x, -0.25, 0.17), colours.outline);
}

export function drawTag(pen: Pen, { Pos, Name, Health }: Fighter, side: Side, rules: Rules): void {
  label(pen, Name, { x: Pos.x, y: Pos.y - 2.9 }, 0.95, side === "enemy" ? "#ffffff" : colours[side]);
  paint(box(pen, Pos.x - 1.6, Pos.y - 2.5, 3.2, 0.5, 0.25), "#101a16b0");
  const width = (3 * Health) / rules.FullHealth;
  paint(box(pen, Pos.x - 1.5, Pos.y - 2.4, width, 0.3, 0.15), side === "enemy" ? colours.enemy : colours.health);
}

export function drawCreature(pen: Pen, { Pos, Yaw }: Body, now: number): void {
  paint(circle(pen, Pos.x + 0.2, Pos.y + 0.3, 1), shadow);
  at(pen, Pos, Yaw, () => {
    const stride = 0.28 * Math.sin(now / 55);
    for (const y of [-0.72, 0.72]) {
      for (const x of [-0.45, 0.45]) paint(circle(pen, x + stride * Math.sign(x * y), y, 0.19), "#3b3733");
    }
    paint(box(pen, -1.05, -0.72, 2, 1.44, 0.72), "#f1ede0", "#8f937f", 0.12);
    paint(circle(pen, -0.3, -0.1, 0.38), "#fffdf5");
    stroke(line(pen, 0.85, -0.55, 0.95, 0, 0.85, 0.55), "#3b3733", 0.22);
    paint(box(pen, 0.7, -0.33, 0.85, 0.66, 0.33), "#4a4540");
  });
}

export function drawLoot(pen: Pen, { Pos, Contents }: Loot, now: number): void {
  const colour = Contents.Ammo > 0 ? colours.self : colours.mate;
  at(pen, Pos, 0, () => {
    paint(circle(pen, 0, 0, 1.45 + 0.15 * Math.sin(now / 250)), `${colour}50`);
    paint(box(pen, -0.8, -0.8, 1.6, 1.6, 0.35), "#1d2a33", colour, 0.14);
    if (Contents.Ammo > 0) {
      for (const x of [-0.38, 0, 0.38]) stroke(line(pen, x, -0.33, x, 0.33), colour, 0.23);
    } else {
      paint(line(pen, 0, -0.55, 0.45, -0.35, 0.38, 0.2, 0, 0.58, -0.38, 0.2, -0.45, -0.35), colour);
    }
  });
}

export function drawDoor(pen: Pen, { Pos, Open }: Door, rules: Rules): void {
  const { Centre } = rules.Levels.reduce((a, b) => (distance(a.Centre, Pos) < distance(b.Centre, Pos) ? a : b));
  at(pen, Pos, bearing(Centre, Pos), () => {
    if (Open) paint(line(pen, 0.3, -1.3, -2.8, -1.9, -2.8, 1.9, 0.3, 1.3), "#ffe9a055");
    paint(box(pen, 0, -1.4, 0.8, 2.8), "#20180f");
    pen.translate(0, -1.4);
    pen.rotate(Open ? 1.9 : 0);
    paint(box(pen, -0.35, 0, 0.7, 2.8, 0.12), "#96602f", "#3d2f28");
    paint(circle(pen, -0.4, 2.2, 0.2), colours.self);
  });
}

export function drawEffect(pen: Pen, effect: Effect, now: number, rules: Rules): void {
  const age = Math.min((now - effect.since) / lifetimes[effect.kind], 1);
  pen.globalAlpha = 1 - age * age;
  switch (effect.kind) {
    case "shot":
      at(pen, effect.at, effect.yaw, () => {
        const tail = 2.8 + age * (rules.ShotRange - 2.8);
        stroke(line(pen, tail, 0, rules.ShotRange, 0), `${colours[effect.side]}90`, 0.4);
        stroke(line(pen, tail, 0, rules.ShotRange, 0), "#fffbe8", 0.13);
        if (age < 0.4) paint(line(pen, 2.7, 0, 3.5, -0.7, 3.6, -0.25, 4.9, 0, 3.6, 0.25, 3.5, 0.7), "#fff3b0");
      });
      break;
    case "puff":
      for (let i = 0; i < 7; i++) {
        const { x, y } = ahead(effect.at, (i * turn) / 7, 0.5 + 2 * age);
        paint(circle(pen, x, y, 0.6 - 0.3 * age), "#fffdf5");
      }
      break;
    case "text":
      label(pen, effect.text, { x: effect.at.x, y: effect.at.y - 4 - 2.5 * age }, 1.4, effect.colour);
  }
  pen.globalAlpha = 1;
}
