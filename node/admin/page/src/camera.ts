import type { Area } from "./api.js";

export interface Point {
  x: number;
  y: number;
}

/** Which part of the ground a canvas shows. Its second axis points down the screen. */
export class Camera {
  centre: Point = { x: 0, y: 0 };
  /** Pixels to a unit. */
  scale = 1;

  constructor(private readonly canvas: HTMLCanvasElement) {}

  get width(): number {
    return this.canvas.clientWidth;
  }

  get height(): number {
    return this.canvas.clientHeight;
  }

  /** What it shows, and a margin to pan into. */
  get area(): Area {
    const [{ x, y }, dx, dy] = [this.centre, (0.6 * this.width) / this.scale, (0.6 * this.height) / this.scale];
    return { minX: x - dx, minY: y - dy, maxX: x + dx, maxY: y + dy };
  }

  /** Returns the function from the ground to the screen, which asks the layout nothing more. */
  projection(): (at: Point) => Point {
    const { centre, scale, width, height } = this;
    return ({ x, y }) => ({ x: (x - centre.x) * scale + width / 2, y: (y - centre.y) * scale + height / 2 });
  }

  frame(centre: Point, span: number): void {
    this.centre = centre;
    this.setScale(Math.min(this.width, this.height) / Math.max(span, 1e-3));
  }

  fit(points: Point[]): void {
    const [xs, ys] = [points.map((p) => p.x), points.map((p) => p.y)];
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    this.frame({ x: (left + right) / 2, y: (top + bottom) / 2 }, 1.2 * Math.max(right - left, bottom - top) || 100);
  }

  pan(dx: number, dy: number): void {
    this.centre = { x: this.centre.x - dx / this.scale, y: this.centre.y - dy / this.scale };
  }

  /** Keeps a point of the screen where it is. */
  zoom(factor: number, { x, y }: Point): void {
    const [dx, dy] = [x - this.width / 2, y - this.height / 2];
    this.pan(-dx, -dy);
    this.setScale(this.scale * factor);
    this.pan(dx, dy);
  }

  private setScale(scale: number): void {
    this.scale = Math.min(Math.max(scale, 1e-9), 1e5);
  }
}
