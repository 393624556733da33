// All that touches the client: it sends what the player does, and makes a scene of the mirror.

import type { Client, Entity, Objects, Prediction } from "repnode";
import type { Controls } from "./controls.js";
import { distance, step } from "./move.js";
import type { Command, Fighter, Point, Royale, Rules } from "./royale.js";
import { colours, type Effect, type Look, lifetimes, type Scene, sideOf } from "./scene.js";

/** Between two requests to use something, which gives the answer time to come. */
const useTicks = 10;
/** A prediction that jumps further than this is a new round's landing, and is not smoothed. */
const teleport = 10;
/** A tab that draws no frames still hears of effects. */
const mostEffects = 64;

export class Game {
  /** How often the node has put the player somewhere else than was predicted. */
  corrections = 0;
  /** The last that was made. */
  scene: Scene | undefined;

  private readonly prediction: Prediction<Fighter>;
  private readonly loaded = new Set<string>();
  private effects: Effect[] = [];
  private glide: { from: Point; to: Point; since: number } | undefined;
  private nextUse = 0;

  constructor(
    private readonly client: Client<Royale>,
    private readonly controls: Controls,
    private readonly rules: Rules,
  ) {
    const fighters = client.mirror("Fighter", {
      interpolate: true,
      change: (fighter, { old }) =>
        this.showGain(fighter, Math.min(fighter.state.Health - old.Health, 0), "", colours.enemy),
    });
    client.mirror("Creature", {
      interpolate: true,
      despawn: (creature, why) => why === "destroyed" && this.show({ kind: "puff", at: { ...creature.at().Pos } }),
    });
    client.mirror("Weapon", {
      change: (weapon, change) => change.has("Shots") && this.showShot(weapon, fighters),
    });
    client.mirror("Inventory", {
      change: ({ root, state }, { old }) => {
        this.showGain(root as Entity<Fighter>, Math.max(state.Ammo - old.Ammo, 0), " ammo", colours.self);
        this.showGain(root as Entity<Fighter>, state.Armour - old.Armour, " armour", colours.mate);
      },
    });

    this.prediction = client
      .sendInputs("Command", () => this.steer())
      .predict(fighters, (fighter, command) => step(fighter, command, client.tickRate, rules));
    this.prediction.onCorrection = (_, was, now) => {
      if (distance(was.Pos, now.Pos) > 0) this.corrections++; // being shot is not predicted either
    };
  }

  /** Moves on to a frame. There is no scene until the player has landed, or while the client resumes. */
  frame(now: number): Scene | undefined {
    const { client } = this;
    client.update();
    const [inventory] = client.mirror("Inventory"); // only its owner is sent one
    const [zone] = client.mirror("royale.Zone");
    const self = inventory && this.prediction.get(inventory.root as Entity<Fighter>);
    this.effects = this.effects.filter(({ since, kind }) => now - since < lifetimes[kind]);
    if (!self || !zone || client.resuming) {
      this.scene = undefined;
      return undefined;
    }
    const drawn = <T>(objects: Iterable<Entity<T>>): T[] => Array.from(objects, (object) => object.at());
    this.scene = {
      now,
      self: { ...self, Pos: this.smooth(self.Pos, now), Yaw: this.controls.yaw },
      inventory: inventory.state,
      others: drawn([...client.mirror("Fighter")].filter(({ owned }) => !owned)),
      creatures: drawn(client.mirror("Creature")),
      loot: drawn(client.mirror("Loot")),
      doors: drawn(client.mirror("Door")),
      nearDoor: this.shutDoor(self)?.state,
      zone: zone.state,
      scores: drawn(client.mirror("Score")),
      effects: this.effects,
    };
    return this.scene;
  }

  /** Plays one tick. */
  private steer(): Command {
    const { command, open } = this.controls.take();
    const self = this.scene?.self;
    if (!self) return command;
    this.stream(self.Pos);
    const door = open ? this.shutDoor(self) : undefined;
    const loot = [...this.client.mirror("Loot")].find(({ state }) => this.reaches(self, state.Pos));
    const target = door ?? (this.client.tick >= this.nextUse ? loot : undefined);
    if (target) {
      this.nextUse = this.client.tick + useTicks;
      this.client.send("Use", { Target: target.id });
    }
    return command;
  }

  /** It leaves a margin, since a message reaches the node before the inputs that the prediction has had. */
  private reaches(self: Fighter, point: Point): boolean {
    return self.Health > 0 && distance(self.Pos, point) < 0.8 * this.rules.Reach;
  }

  private shutDoor(self: Fighter) {
    return [...this.client.mirror("Door")].find(({ state }) => !state.Open && this.reaches(self, state.Pos));
  }

  /** Tells the node which villages a game with real assets would have in memory. */
  private stream(at: Point): void {
    for (const { Name, Centre } of this.rules.Levels) {
      const was = this.loaded.has(Name);
      if (was === distance(at, Centre) < (was ? this.rules.UnloadRange : this.rules.LoadRange)) continue;
      if (was) this.loaded.delete(Name);
      else this.loaded.add(Name);
      this.client.setLevelLoaded(Name, !was);
    }
  }

  /** A prediction moves once a tick, and a screen more often, so the fighter glides to each in a tick's time. */
  private smooth(predicted: Point, now: number): Point {
    const { from, to, since } = this.glide ?? { from: predicted, to: predicted, since: now };
    const share = Math.min(((now - since) * this.client.tickRate) / 1000, 1);
    const here = { x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y) };
    const jump = distance(to, predicted);
    if (this.glide && jump === 0) return here;
    this.glide = { from: jump > teleport ? { ...predicted } : here, to: { ...predicted }, since: now };
    return this.glide.from;
  }

  private drawnAs(fighter: Entity<Fighter>): Fighter {
    return (fighter.owned && this.scene?.self) || fighter.at();
  }

  private showShot(weapon: Entity, fighters: Objects<Fighter>): void {
    const carrier = [...fighters].find(({ state }) => state.Weapon === weapon.id);
    if (!carrier || !this.scene) return;
    const side = sideOf(carrier.state, this.scene.self);
    this.show({ kind: "shot", at: { ...this.drawnAs(carrier).Pos }, yaw: carrier.state.Yaw, side });
  }

  private showGain(fighter: Entity<Fighter>, gain: number, unit: string, colour: string): void {
    if (gain === 0) return;
    this.show({
      kind: "text",
      at: { ...this.drawnAs(fighter).Pos },
      text: `${gain > 0 ? "+" : ""}${gain}${unit}`,
      colour,
    });
  }

  private show(look: Look): void {
    if (this.effects.length < mostEffects) this.effects.push({ ...look, since: performance.now() });
  }
}
