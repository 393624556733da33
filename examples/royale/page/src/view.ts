// The two canvases: the island around the player, and the minimap.

import { drawLand, drawScenery, drawStorm } from "./island.js";
import { bearing, distance } from "./move.js";
import { at, box, circle, type Frame, label, line, look, type Pen, paint, shows, stroke } from "./pen.js";
import type { Point, Rules } from "./royale.js";
import { colours, type Scene, sideOf } from "./scene.js";
import { drawCreature, drawDoor, drawEffect, drawFighter, drawLoot, drawTag } from "./sprites.js";

/** Whatever its shape, a window shows as much ground as a square of this side. */
const span = 80;
/** The view follows the mouse by this share, which brings all of a shot's range into sight. */
const lean = 0.4;

const pixelsPerMetre = (canvas: HTMLCanvasElement) => Math.sqrt(canvas.clientWidth * canvas.clientHeight) / span;

/** Draws the island with nobody on it. */
export function drawGround(canvas: HTMLCanvasElement, centre: Point, rules: Rules): [Pen, Frame] {
  const [pen, frame] = look(canvas, centre, pixelsPerMetre(canvas));
  drawLand(pen, frame, rules);
  drawScenery(pen, frame, rules);
  return [pen, frame];
}

/** Draws the scene around the player, and returns how much of it that shows. */
export function drawView(canvas: HTMLCanvasElement, scene: Scene, pointer: Point, rules: Rules): Frame {
  const { self, now, zone } = scene;
  const reach = lean / pixelsPerMetre(canvas);
  const centre = { x: self.Pos.x + reach * pointer.x, y: self.Pos.y + reach * pointer.y };
  const [pen, frame] = drawGround(canvas, centre, rules);
  const shown = <T extends { Pos: Point }>(things: T[]) => things.filter(({ Pos }) => shows(frame, Pos));
  const fighters = [...shown(scene.others), self];

  for (const door of shown(scene.doors)) drawDoor(pen, door, rules);
  drawStorm(pen, frame, zone, 0.5);
  for (const loot of shown(scene.loot)) drawLoot(pen, loot, now);
  if (self.Health > 0) at(pen, self.Pos, self.Yaw, () => drawSight(pen, rules));
  for (const creature of shown(scene.creatures)) drawCreature(pen, creature, now);
  for (const fighter of fighters) drawFighter(pen, fighter, sideOf(fighter, self));
  for (const effect of scene.effects) drawEffect(pen, effect, now, rules);
  for (const fighter of fighters) if (fighter.Health > 0) drawTag(pen, fighter, sideOf(fighter, self), rules);

  if (scene.nearDoor) label(pen, "E  open", { x: scene.nearDoor.Pos.x, y: scene.nearDoor.Pos.y + 4 }, 1.2, "#ffffff");
  if (self.Health > 0 && distance(self.Pos, zone.Centre) > 0.9 * zone.Radius) {
    at(pen, self.Pos, bearing(self.Pos, zone.Centre), () =>
      paint(line(pen, 7.6, 0, 6, 1, 6.4, 0, 6, -1, 7.6, 0), colours.stormEdge, colours.outline),
    );
  }
  return frame;
}

function drawSight(pen: Pen, rules: Rules): void {
  pen.setLineDash([0.3, 1.2]);
  stroke(line(pen, 3.5, 0, rules.ShotRange, 0), "#ffffff70", 0.16);
}

/** Draws all that the node sends, so the minimap shows how far the player's scope reaches. */
export function drawMinimap(canvas: HTMLCanvasElement, scene: Scene, view: Frame, rules: Rules): void {
  const middle = rules.IslandSize / 2;
  const pixel = (1.08 * rules.IslandSize) / canvas.clientWidth;
  const [pen, frame] = look(canvas, { x: middle, y: middle }, 1 / pixel);
  drawLand(pen, frame, rules);
  for (const { Centre } of rules.Levels) paint(circle(pen, Centre.x, Centre.y, 22), "#cdbb90");
  drawStorm(pen, frame, scene.zone, 1.5 * pixel);
  for (const { Pos } of scene.creatures) paint(circle(pen, Pos.x, Pos.y, 0.8 * pixel), "#ffffffc0");
  stroke(box(pen, view.left, view.top, view.right - view.left, view.bottom - view.top), "#ffffffb0", pixel);
  for (const fighter of [...scene.others.filter(({ Health }) => Health > 0), scene.self]) {
    const side = sideOf(fighter, scene.self);
    const radius = (side === "enemy" ? 2.2 : 3.2) * pixel;
    paint(circle(pen, fighter.Pos.x, fighter.Pos.y, radius), colours[side], colours.outline, 0.8 * pixel);
  }
}
