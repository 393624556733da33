// Shapes on a canvas, in metres.

import type { Point } from "./royale.js";

export type Pen = CanvasRenderingContext2D;

/** The part of the island that a canvas shows. */
export interface Frame {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export const turn = 2 * Math.PI;

/** Fits a canvas to its element, and returns a pen for which `centre` is in the middle. */
export function look(canvas: HTMLCanvasElement, centre: Point, pixelsPerMetre: number): [Pen, Frame] {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d", { alpha: false });
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  const scale = pixelsPerMetre * devicePixelRatio;
  const [left, top] = [centre.x - width / scale / 2, centre.y - height / scale / 2];
  pen.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
  pen.lineCap = pen.lineJoin = "round";
  return [pen, { left, top, right: left + width / scale, bottom: top + height / scale }];
}

export function shows(frame: Frame, { x, y }: Point, margin = 5): boolean {
  return x > frame.left - margin && x < frame.right + margin && y > frame.top - margin && y < frame.bottom + margin;
}

/** Draws with the origin at a point, and x along yaw. */
export function at(pen: Pen, point: Point, yaw: number, draw: () => void): void {
  pen.save();
  pen.translate(point.x, point.y);
  pen.rotate(yaw);
  draw();
  pen.restore();
}

export function paint(pen: Pen, fill: string, outline?: string, width = 0.16): void {
  pen.fillStyle = fill;
  pen.fill();
  if (outline) stroke(pen, outline, width);
}

export function stroke(pen: Pen, colour: string, width: number): void {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

export function circle(pen: Pen, x: number, y: number, radius: number): Pen {
  pen.beginPath();
  pen.arc(x, y, radius, 0, turn);
  return pen;
}

export function box(pen: Pen, x: number, y: number, width: number, height: number, radius = 0): Pen {
  pen.beginPath();
  pen.roundRect(x, y, width, height, radius);
  return pen;
}

/** Traces a line through points, given as x, y, x, y and so on. */
export function line(pen: Pen, ...xy: number[]): Pen {
  pen.beginPath();
  for (let i = 0; i < xy.length; i += 2) pen.lineTo(xy[i], xy[i + 1]);
  return pen;
}

export function label(pen: Pen, text: string, point: Point, height: number, colour: string): void {
  at(pen, point, 0, () => {
    // Browsers round a font that is a pixel or two high, so it is set large and scaled down.
    pen.scale(height / 20, height / 20);
    Object.assign(pen, { font: "600 20px system-ui, sans-serif", textAlign: "center", lineWidth: 4.5 });
    Object.assign(pen, { strokeStyle: "#101a16c0", fillStyle: colour });
    pen.strokeText(text, 0, 0);
    pen.fillText(text, 0, 0);
  });
}
