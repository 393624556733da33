// The map: cells, objects and views, and which of the objects the picked player has.

import { type Area, type Explanation, type Scope, type Vec3, type WorldMap, waits } from "./api.js";
import { Camera, type Point } from "./camera.js";
import { byId, colourOf, count, ink, make, painted, sharpen } from "./dom.js";

interface Dot extends Point {
  id: number;
  class: string;
  dormant?: boolean;
  scoped?: { progress: string };
}

export interface Shown {
  player: string;
  object: string;
  world?: WorldMap;
  scope?: Scope;
  explanation?: Explanation;
}

const pickPixels = 12;

export class MapView {
  private readonly canvas = byId<HTMLCanvasElement>("map");
  private readonly follow = byId<HTMLInputElement>("follow");
  private readonly cells = byId<HTMLInputElement>("cells");
  private readonly camera = new Camera(this.canvas);
  /** Until the camera is moved, it takes in the whole world. */
  private whole = true;
  /** The player whose view the camera was last sized to. */
  private framed = "";
  private dots: Dot[] = [];
  private pending = false;

  constructor(
    private readonly shown: Shown,
    pick: (id: number) => void,
  ) {
    const { canvas, camera } = this;
    let dragged = 0;
    canvas.onpointerdown = (e) => {
      dragged = 0;
      canvas.setPointerCapture(e.pointerId);
    };
    canvas.onpointermove = (e) => {
      const dot = this.nearest(e);
      canvas.title = dot ? `${dot.class} ${dot.id}` : "";
      dragged += e.buttons && Math.hypot(e.movementX, e.movementY);
      if (!e.buttons || dragged < 4) return;
      camera.pan(e.movementX, e.movementY);
      this.whole = this.follow.checked = false;
      this.redraw();
    };
    canvas.onclick = (e) => {
      const dot = dragged < 4 && this.nearest(e);
      if (dot) pick(dot.id);
    };
    canvas.onwheel = (e) => {
      e.preventDefault();
      camera.zoom(Math.exp(-e.deltaY / 500), { x: e.offsetX, y: e.offsetY });
      this.whole = false;
      this.redraw();
    };
    byId("fit").onclick = () => {
      this.follow.checked = false;
      this.whole = true;
    };
    this.follow.onchange = () => {
      this.framed = "";
    };
    this.cells.onchange = () => this.redraw();
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  /** What to ask for: nothing, for everywhere. */
  get area(): Area | undefined {
    return this.whole ? undefined : this.camera.area;
  }

  redraw(): void {
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame(() => {
      this.pending = false;
      if (this.shown.world) this.draw(this.shown.world);
    });
  }

  private nearest({ offsetX, offsetY }: MouseEvent): Dot | undefined {
    const project = this.camera.projection();
    let [best, least]: [Dot | undefined, number] = [undefined, pickPixels];
    for (const dot of this.dots) {
      const { x, y } = project(dot);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < least) [best, least] = [dot, distance];
    }
    return best;
  }

  private draw(world: WorldMap): void {
    const { camera, shown } = this;
    const ground = (at: Vec3): Point => ({ x: at.X, y: world.yUp ? at.Z : at.Y });
    const dots = new Map<number, Dot>();
    for (const o of world.objects) dots.set(o.id, { ...o, ...ground(o.at), class: world.classes[o.class].name });
    for (const o of shown.scope?.objects ?? []) {
      if (o.placed) dots.set(o.id, { ...o, ...ground(o.at), ...dots.get(o.id), scoped: o });
    }
    this.dots = [...dots.values()];
    const present = new Set(this.dots.map((dot) => dot.class));
    const classes = world.classes.filter(({ name }) => present.has(name));
    const eyes = (world.players.find(({ name }) => name === shown.player)?.views ?? []).map((view) => ({
      ...ground(view.at),
      range: view.range,
    }));
    this.aim(eyes[0], Math.max(...classes.map(({ cull }) => cull)));

    const pen = sharpen(this.canvas, camera.width, camera.height);
    const project = camera.projection();
    const circle = (at: Point, pixels: number): void => {
      const { x, y } = project(at);
      pen.beginPath();
      pen.arc(x, y, pixels, 0, 2 * Math.PI);
    };
    if (this.cells.checked) this.drawCells(pen, world);

    pen.strokeStyle = pen.fillStyle = ink("view");
    for (const { views } of world.players) {
      for (const view of views ?? []) {
        pen.globalAlpha = shown.player ? 0.35 : 0.8;
        circle(ground(view.at), 6);
        pen.stroke();
      }
    }
    for (const eye of eyes) {
      for (const cull of new Set(classes.map((c) => c.cull))) {
        circle(eye, cull * eye.range * camera.scale);
        pen.globalAlpha = 0.05;
        pen.fill();
        pen.globalAlpha = 0.6;
        pen.stroke();
      }
      pen.globalAlpha = 1;
      circle(eye, 8);
      pen.stroke();
    }

    const size = this.dots.length > 1500 ? 1.5 : 2.5;
    for (const dot of this.dots) {
      const radius = dot.scoped ? size + 1 : size;
      const { x, y } = project(dot);
      pen.globalAlpha = shown.scope && !dot.scoped ? 0.38 : 1;
      pen.fillStyle = colourOf(dot.class);
      circle(dot, radius);
      if (dot.dormant) pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      else pen.fill();
      if (dot.scoped && waits(dot.scoped)) {
        pen.strokeStyle = ink("warn");
        circle(dot, radius + 2.5);
        pen.stroke();
      }
    }
    pen.globalAlpha = 1;
    const picked = dots.get(+shown.object);
    if (picked) this.drawPicked(pen, picked, eyes);
    this.drawScale(pen);

    const sample = world.oneIn > 1 ? `, one in ${count(world.oneIn)} drawn` : "";
    byId("map-note").textContent = `${count(world.total)} objects here${sample}`;
    byId("legend").replaceChildren(
      ...classes.map(({ name }) => make("li", "", painted("swatch", colourOf(name)), make("span", "name", name))),
      ...["■ dormant", "○ view"].map((text) => make("li", "faint", text)),
      make("li", "warn", "○ waiting"),
    );
  }

  private aim(eye: (Point & { range: number }) | undefined, cull: number): void {
    if (eye && this.follow.checked) {
      if (this.framed !== this.shown.player && cull > 0) {
        this.camera.frame(eye, 2.7 * cull * eye.range);
        this.framed = this.shown.player;
      }
      this.camera.centre = eye;
      this.whole = false;
    } else if (this.whole && this.dots.length) this.camera.fit(this.dots);
  }

  /** Each is shaded by how full it is for its size. Those of resting objects are dashed. */
  private drawCells(pen: CanvasRenderingContext2D, world: WorldMap): void {
    const { width, height } = this.camera;
    const project = this.camera.projection();
    const clamp = (value: number, most: number): number => Math.min(Math.max(value, -1), most + 1);
    const density = (cell: Area & { objects: number }): number => cell.objects / (cell.maxX - cell.minX) ** 2;
    const cells = world.cells ?? [];
    const densest = Math.max(...cells.map(density));
    pen.strokeStyle = pen.fillStyle = ink("faint");
    for (const cell of cells) {
      const [from, to] = [project({ x: cell.minX, y: cell.minY }), project({ x: cell.maxX, y: cell.maxY })];
      if (to.x - from.x < 8 * Math.sqrt(world.oneIn)) continue; // too small to see, or for the sample to find them all
      const [x, y] = [Math.round(clamp(from.x, width)) + 0.5, Math.round(clamp(from.y, height)) + 0.5];
      const box = [x, y, Math.round(clamp(to.x, width)) + 0.5 - x, Math.round(clamp(to.y, height)) + 0.5 - y] as const;
      pen.globalAlpha = 0.09 * Math.sqrt(density(cell) / densest);
      pen.fillRect(...box);
      pen.globalAlpha = cell.resting ? 0.18 : 0.3;
      pen.setLineDash(cell.resting ? [3, 3] : []);
      pen.strokeRect(...box);
    }
    pen.setLineDash([]);
  }

  private drawPicked(pen: CanvasRenderingContext2D, dot: Dot, eyes: Point[]): void {
    const { explanation } = this.shown;
    const project = this.camera.projection();
    const { x, y } = project(dot);
    pen.strokeStyle = pen.fillStyle = ink(explanation ? (explanation.inScope ? "good" : "bad") : "ink");
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.arc(x, y, 8, 0, 2 * Math.PI);
    pen.stroke();
    for (const eye of eyes.map(project)) {
      pen.setLineDash([5, 4]);
      pen.beginPath();
      pen.moveTo(eye.x, eye.y);
      pen.lineTo(x, y);
      pen.stroke();
    }
    pen.setLineDash([]);
    const label = `${dot.class} ${dot.id}${explanation ? `: ${explanation.why}` : ""}`;
    pen.font = "600 12px system-ui, sans-serif";
    const left = Math.min(x + 12, this.camera.width - pen.measureText(label).width - 4);
    pen.strokeStyle = "#0b1016";
    pen.lineWidth = 4;
    pen.strokeText(label, left, y - 11);
    pen.fillText(label, left, y - 11);
  }

  private drawScale(pen: CanvasRenderingContext2D): void {
    const { scale, width } = this.camera;
    const units = 10 ** Math.floor(Math.log10(150 / scale));
    pen.fillStyle = ink("faint");
    pen.font = "11px system-ui, sans-serif";
    pen.textAlign = "right";
    pen.fillRect(width - 12 - units * scale, 28, units * scale, 2);
    pen.fillText(`${+units.toPrecision(1)}`, width - 12, 23);
  }
}
