/** The drawing commands that every figure uses, so that one routine serves the screen, PNG and SVG. */

export interface Pen {
  moveTo(x: number, y: number): void;
  lineTo(x: number, y: number): void;
  closePath(): void;
  /** Only ever a whole circle, begun with a `moveTo`. The signature is the canvas's, which d3 expects. */
  arc(x: number, y: number, radius: number, from: number, to: number): void;
}

export type Shape = (pen: Pen) => void;

export interface Style {
  fill?: string;
  stroke?: string;
  width?: number;
  dash?: number[];
  alpha?: number;
  /** Overlaps in the shape are holes. */
  holes?: boolean;
  /** A name for the shape, which SVG keeps. */
  title?: string;
}

export interface TextStyle {
  fill: string;
  size: number;
  bold?: boolean;
  align?: "left" | "center" | "right";
  halo?: string;
  /** Reads upwards. */
  upright?: boolean;
}

export interface Painter {
  readonly width: number;
  readonly height: number;
  /** Device pixels for each unit. */
  readonly density: number;
  draw(shape: Shape, style: Style): void;
  /** A small square about a point. Thousands of these cost less than as many shapes. */
  speck(x: number, y: number, radius: number, fill: string, alpha?: number): void;
  /** `y` is the middle of the line. */
  text(text: string, x: number, y: number, style: TextStyle): void;
  measure(text: string, size: number): number;
  image(image: HTMLCanvasElement, x: number, y: number, side: number): void;
  /** Fills a shape with colours that run outwards from a point. Each stop is a share of `radius`. */
  gradient(shape: Shape, x: number, y: number, radius: number, stops: [number, string][]): void;
  /** Fills with diagonal lines. Overlaps within a shape are holes. */
  hatch(shapes: Shape[], colour: string): void;
  /** Keeps what `paint` draws inside a shape. Nothing may have been drawn outside it before. */
  within(shape: Shape, paint: () => void): void;
}

export function circle(x: number, y: number, radius: number): Shape {
  return (pen) => {
    pen.moveTo(x + radius, y);
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  };
}

export function line(...points: [number, number][]): Shape {
  return (pen) => {
    // A drag draws thousands of points before the browser has optimised this loop, so it makes no iterator.
    for (let k = 0; k < points.length; k++) {
      if (k) pen.lineTo(points[k][0], points[k][1]);
      else pen.moveTo(points[k][0], points[k][1]);
    }
  };
}

export function polygon(...points: [number, number][]): Shape {
  return (pen) => {
    line(...points)(pen);
    pen.closePath();
  };
}

export const box = (x: number, y: number, width: number, height: number): Shape =>
  polygon([x, y], [x + width, y], [x + width, y + height], [x, y + height]);

export const diamond = (x: number, y: number, r: number): Shape =>
  polygon([x - r, y], [x, y - r], [x + r, y], [x, y + r]);

export const plus = (x: number, y: number, r: number): Shape =>
  together([line([x - r, y], [x + r, y]), line([x, y - r], [x, y + r])]);

export const saltire = (x: number, y: number, r: number): Shape =>
  together([line([x - r, y - r], [x + r, y + r]), line([x - r, y + r], [x + r, y - r])]);

export function star(x: number, y: number, r: number): Shape {
  const corner = (k: number): [number, number] => {
    const [reach, angle] = [k % 2 ? 0.45 * r : r, (k * Math.PI) / 5];
    return [x + reach * Math.sin(angle), y - reach * Math.cos(angle)];
  };
  return polygon(...Array.from({ length: 10 }, (_, k) => corner(k)));
}

export const HATCH_SPACING = 5;

/** The lines that cross one square tile of hatching. */
export const hatching = (side: number): Shape =>
  together([0, side, 2 * side].map((sum) => line([sum + side, -side], [-side, sum + side])));

export function together(shapes: Shape[]): Shape {
  return (pen) => {
    for (const shape of shapes) shape(pen);
  };
}

/** A shape of straight lines, worked out once, so that it is cheap to draw again. */
export function recorded(shape: Shape): Shape {
  const lines: [number, number][][] = [];
  const unsupported = () => {
    throw new Error("Only open lines can be recorded.");
  };
  shape({
    moveTo: (x, y) => lines.push([[x, y]]),
    lineTo: (x, y) => lines[lines.length - 1].push([x, y]),
    closePath: unsupported,
    arc: unsupported,
  });
  return together(lines.map((points) => line(...points)));
}

/** A stroke that shows on any background, because a wider one in `halo` lies under it. */
export function outlined(painter: Painter, shape: Shape, style: Style, halo: string): void {
  painter.draw(shape, { stroke: halo, width: (style.width ?? 1) + 2, alpha: 0.9 });
  painter.draw(shape, style);
}
