// The keyboard and the mouse.

import type { Command, Point } from "./royale.js";

// By place rather than by letter, so that they suit any layout.
const north = ["KeyW", "ArrowUp"];
const west = ["KeyA", "ArrowLeft"];
const south = ["KeyS", "ArrowDown"];
const east = ["KeyD", "ArrowRight"];
const fire = ["Mouse", "Space"];

export class Controls {
  /** Where the mouse is, in pixels from the middle of the window. */
  pointer: Point = { x: 0, y: 0 };
  private readonly held = new Set<string>();
  /** Since the last command, so that a tap between two ticks counts. */
  private readonly pressed = new Set<string>();

  /** Listens until the signal ends it. */
  constructor(signal: AbortSignal) {
    const on = <K extends keyof WindowEventMap>(type: K, listener: (event: WindowEventMap[K]) => void) =>
      addEventListener(type, listener, { signal });
    const press = (code: string) => {
      this.held.add(code);
      this.pressed.add(code);
    };
    on("keydown", ({ code }) => press(code));
    on("keyup", ({ code }) => this.held.delete(code));
    on("pointerdown", ({ button }) => button === 0 && press("Mouse"));
    on("pointerup", () => this.held.delete("Mouse"));
    on("pointermove", ({ clientX, clientY }) => {
      this.pointer = { x: clientX - innerWidth / 2, y: clientY - innerHeight / 2 };
    });
    // Either would take away the release of what is held.
    on("contextmenu", (event) => event.preventDefault());
    on("blur", () => this.held.clear());
  }

  get yaw(): number {
    return Math.atan2(this.pointer.y, this.pointer.x);
  }

  /** Returns what the player does in this tick. */
  take(): { command: Command; open: boolean } {
    const down = (codes: string[]) => codes.some((code) => this.held.has(code) || this.pressed.has(code));
    const [x, y] = [+down(east) - +down(west), +down(south) - +down(north)];
    const run = x !== 0 || y !== 0;
    const command = { Yaw: this.yaw, Veer: run ? Math.atan2(y, x) - this.yaw : 0, Run: run, Fire: down(fire) };
    const open = down(["KeyE"]);
    this.pressed.clear();
    return { command, open };
  }
}
