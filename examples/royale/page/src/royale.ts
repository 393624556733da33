// The game's types, as ../../royale.go declares them. The client binds to the node's by name.

import type { Vec2 } from "repnode";

export type Point = Vec2;

export interface Body {
  Pos: Point;
  Yaw: number;
}

export interface Fighter extends Body {
  Name: string;
  Squad: number;
  Health: number;
  /** The id of a Weapon. */
  Weapon: number;
}

export interface Inventory {
  Ammo: number;
  Armour: number;
}

export interface Loot {
  Pos: Point;
  Contents: Inventory;
}

export interface Door {
  Pos: Point;
  Open: boolean;
}

export interface Score {
  Name: string;
  Kills: number;
  Wins: number;
}

export interface Zone {
  Round: number;
  Centre: Point;
  Radius: number;
}

export interface Command {
  Yaw: number;
  Veer: number;
  Run: boolean;
  Fire: boolean;
}

export interface Kill {
  Killer: string;
  Victim: string;
}

export interface RoundOver {
  Round: number;
  Winner: number;
}

export interface Royale {
  Fighter: Fighter;
  Inventory: Inventory;
  Weapon: { Shots: number };
  Creature: Body;
  Loot: Loot;
  Door: Door;
  Score: Score;
  "royale.Zone": Zone;
  Command: Command;
  Use: { Target: number };
  Kill: Kill;
  RoundOver: RoundOver;
}

export interface Level {
  Name: string;
  Centre: Point;
  Doors: { ID: number; Pos: Point }[];
}

/** The constants of package royale, as ../page.go serves them. */
export interface Rules {
  IslandSize: number;
  Speed: number;
  Reach: number;
  ShotRange: number;
  FullHealth: number;
  LoadRange: number;
  UnloadRange: number;
  Levels: Level[];
}

export function parseRules(json: string): Rules {
  return JSON.parse(json, (key, value) => (key === "Centre" || key === "Pos" ? { x: value.X, y: value.Y } : value));
}
