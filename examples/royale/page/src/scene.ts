// What is drawn in one frame. The game fills it in, and the view, the minimap and the HUD only read it.

import type { Body, Door, Fighter, Inventory, Loot, Point, Score, Zone } from "./royale.js";

export interface Scene {
  /** In milliseconds, as are all times here. */
  now: number;
  /** A little ahead of the node. All else that moves is a little behind. */
  self: Fighter;
  inventory: Inventory;
  others: Fighter[];
  creatures: Body[];
  loot: Loot[];
  doors: Door[];
  /** The shut door that is in reach. */
  nearDoor: Door | undefined;
  zone: Zone;
  scores: Score[];
  effects: Effect[];
}

/** Something that shows for a moment. */
export type Effect = Look & { since: number };

export type Look = { at: Point } & (
  | { kind: "shot"; yaw: number; side: Side }
  | { kind: "puff" }
  | { kind: "text"; text: string; colour: string }
);

export const lifetimes: Record<Effect["kind"], number> = { shot: 260, puff: 450, text: 900 };

export type Side = "self" | "mate" | "enemy";

export function sideOf(fighter: Fighter, self: Fighter): Side {
  if (fighter.Name === self.Name) return "self";
  return fighter.Squad === self.Squad ? "mate" : "enemy";
}

export const colours = {
  self: "#ffd24a",
  mate: "#5cc8ff",
  enemy: "#ff6b5e",
  health: "#6fe08a",
  outline: "#1c2a24",
  storm: "#5510c080",
  stormEdge: "#dcbcff",
  sea: "#1f6f94",
  sand: "#e3d29b",
  grass: "#69a556",
  road: "#bda678",
};
