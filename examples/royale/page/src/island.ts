// The ground. It is only to look at: nothing on it stops a body or a shot.

import { bearing, distance } from "./move.js";
import { at, box, circle, type Frame, line, type Pen, paint, shows, stroke, turn } from "./pen.js";
import type { Level, Point, Rules, Zone } from "./royale.js";
import { colours } from "./scene.js";

const beach = 7;
const roadWidth = 5;
const cell = 16;

/** Draws what shows even on a map: sea, shore and roads. */
export function drawLand(pen: Pen, frame: Frame, rules: Rules): void {
  const size = rules.IslandSize;
  const inland = Math.min(frame.left, frame.top, size - frame.right, size - frame.bottom) > 2 * beach;
  const cover = (colour: string) =>
    paint(box(pen, frame.left, frame.top, frame.right - frame.left, frame.bottom - frame.top), colour);
  cover(inland ? colours.grass : colours.sea);
  if (!inland) {
    const shore = (out: number, colour: string) =>
      paint(box(pen, -out, -out, size + 2 * out, size + 2 * out, 2 * beach + out), colour);
    shore(2 * beach + 4, "#2f8cab");
    shore(beach + 1, "#d9f1f2");
    shore(beach, colours.sand);
    shore(-2, colours.grass);
  }
  const [first, last] = [rules.Levels[0].Centre, rules.Levels[rules.Levels.length - 1].Centre];
  pen.beginPath();
  for (const { Centre } of rules.Levels) {
    if (Centre.y === first.y) pen.rect(Centre.x - roadWidth / 2, first.y, roadWidth, last.y - first.y);
    if (Centre.x === first.x) pen.rect(first.x, Centre.y - roadWidth / 2, last.x - first.x, roadWidth);
  }
  stroke(pen, "#93a365", 1.2);
  paint(pen, colours.road);
}

/** Draws what shows close up. */
export function drawScenery(pen: Pen, frame: Frame, rules: Rules): void {
  const cells = (from: number, to: number) => {
    const first = Math.max(Math.floor(from / cell) - 1, 0);
    const end = Math.min(Math.ceil(to / cell) + 1, Math.floor(rules.IslandSize / cell));
    return Array.from({ length: Math.max(end - first, 0) }, (_, i) => first + i);
  };
  const [rows, columns] = [cells(frame.top, frame.bottom), cells(frame.left, frame.right)];
  for (const plant of plants) {
    for (const row of rows) for (const column of columns) scatter(pen, plant, column, row, rules.Levels);
  }
  for (const level of rules.Levels) if (shows(frame, level.Centre, 45)) drawVillage(pen, level);
}

/** Shades all that is outside the zone. */
export function drawStorm(pen: Pen, frame: Frame, zone: Zone, edgeWidth: number): void {
  box(pen, frame.left, frame.top, frame.right - frame.left, frame.bottom - frame.top);
  pen.moveTo(zone.Centre.x + zone.Radius, zone.Centre.y);
  pen.arc(zone.Centre.x, zone.Centre.y, zone.Radius, turn, 0, true);
  pen.fillStyle = colours.storm;
  pen.fill("evenodd");
  stroke(circle(pen, zone.Centre.x, zone.Centre.y, zone.Radius), colours.stormEdge, edgeWidth);
}

interface Plant {
  perCell: number;
  /** That it keeps from roads and huts. */
  room: number;
  /** The size is near 1. */
  draw(pen: Pen, size: number): void;
}

/** From the ground up. */
const plants: Plant[] = [
  { perCell: 0.9, room: 9, draw: drawPatch },
  { perCell: 4, room: 1, draw: drawTuft },
  { perCell: 0.7, room: 1, draw: drawFlowers },
  { perCell: 0.15, room: 2, draw: drawStone },
  { perCell: 0.4, room: 4, draw: drawBush },
];

function scatter(pen: Pen, { perCell, room, draw }: Plant, column: number, row: number, levels: Level[]): void {
  // Seeded by the cell and the kind, so that each plant stays where it is.
  let seed = Math.imul(column, 0x9e3779b1) ^ Math.imul(row + 1, 0x85ebca6b) ^ (perCell * 1e6);
  const random = () => {
    seed = Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d) + 1;
    return (seed >>> 8) / 2 ** 24;
  };
  for (let i = Math.floor(perCell + random()); i > 0; i--) {
    const [spot, size] = [{ x: (column + random()) * cell, y: (row + random()) * cell }, 0.7 + 0.6 * random()];
    if (!isClear(spot, room, levels)) continue;
    at(pen, spot, 0, () => {
      pen.scale(size, size);
      draw(pen, size);
    });
  }
}

function drawPatch(pen: Pen, size: number): void {
  pen.beginPath();
  pen.ellipse(0, 0, 6.5, 4, 40 * size, 0, turn);
  paint(pen, size > 1 ? "#ffffc008" : "#00301009");
}

function drawTuft(pen: Pen): void {
  stroke(line(pen, -0.45, -0.5, 0, 0, 0, -0.8, 0, 0, 0.45, -0.5), "#54903f", 0.15);
}

function drawFlowers(pen: Pen, size: number): void {
  for (const x of [-0.6, 0, 0.7]) paint(circle(pen, x, 1.5 * x * x, 0.18), size > 1 ? "#f6f2dc" : "#f0b9d0");
}

function drawStone(pen: Pen): void {
  paint(line(pen, -1, 0.5, -0.8, -0.5, 0.2, -0.9, 1, -0.2, 0.8, 0.7, -1, 0.5), "#98a39f", "#6f7d78", 0.2);
}

function drawBush(pen: Pen, size: number): void {
  paint(circle(pen, 0.5, 0.6, 2.3), "#0020101f");
  for (let i = 0; i < 6; i++) {
    paint(circle(pen, 1.2 * Math.cos(i + 9 * size), 1.2 * Math.sin(i + 9 * size), 1.1), "#3c7c42");
  }
  paint(circle(pen, -0.25, -0.3, 1.35), "#4a8e4b");
  paint(circle(pen, -0.55, -0.65, 0.6), "#5a9f55");
}

function isClear(spot: Point, room: number, levels: Level[]): boolean {
  return levels.every(
    ({ Centre, Doors }) =>
      Math.min(Math.abs(spot.x - Centre.x), Math.abs(spot.y - Centre.y)) > roadWidth / 2 + room &&
      Math.abs(distance(spot, Centre) - distance(Doors[0].Pos, Centre) - 3) > 4 + room,
  );
}

const roofs = [
  ["#c8664b", "#a9523d"],
  ["#6f8499", "#5a6d80"],
  ["#c9a14f", "#aa853d"],
];

function drawVillage(pen: Pen, { Centre, Doors }: Level): void {
  for (const { Pos } of Doors) stroke(line(pen, Centre.x, Centre.y, Pos.x, Pos.y), colours.road, 2.4);
  paint(circle(pen, Centre.x, Centre.y, 10), "#c9bfa5", "#a89c80", 0.5);
  stroke(circle(pen, Centre.x, Centre.y, 6.2), "#b8ad91", 0.3);
  paint(circle(pen, Centre.x, Centre.y, 2.2), "#58b0cc", "#8a8f8c", 0.8);
  for (const { ID, Pos } of Doors) {
    const [light, dark] = roofs[ID % roofs.length];
    at(pen, { x: Pos.x + 0.6, y: Pos.y + 0.7 }, bearing(Centre, Pos), () =>
      paint(box(pen, 0.3, -5, 7.4, 10, 0.5), "#00201033"),
    );
    at(pen, Pos, bearing(Centre, Pos), () => {
      paint(box(pen, 0.4, -4.8, 7, 9.6, 0.3), light, "#3d2f28", 0.25);
      paint(box(pen, 3.9, -4.65, 3.35, 9.3), dark);
      for (let y = -3.6; y < 4; y += 1.2) stroke(line(pen, 0.6, y, 7.2, y), "#0000001a", 0.12);
      stroke(line(pen, 3.9, -4.7, 3.9, 4.7), "#3d2f2899", 0.3);
      paint(box(pen, 5, 2, 1.3, 1.3, 0.15), "#55504c", "#3d2f28");
    });
  }
}
