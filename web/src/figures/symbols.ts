/** The marks that stand on the fields. The views and their key both draw them from here. */

import {
  circle,
  diamond,
  line,
  outlined,
  type Painter,
  plus,
  polygon,
  type Shape,
  star,
  together,
} from "../draw/painter";
import { ON_FIELDS } from "../draw/theme";

const { ink, halo, probe, naive } = ON_FIELDS;

export const TETHER = { width: 1.1, alpha: 0.9 };
export const CROSS = "#4b505c";
export const HATCH = `${ink}66`;
export const BAND = { fill: probe, alpha: 0.3 };
export const CONE = { stroke: probe, width: 1.6 };
export const PATH = { stroke: "#3b1f9e", width: 1.8 };
export const ENCLOSURE = { stroke: ink, width: 1.3, dash: [1.5, 3] };

export function paintDot(painter: Painter, x: number, y: number, radius: number, colour: string): void {
  painter.draw(circle(x, y, radius), { fill: colour, stroke: halo, width: 0.8 });
}

/** A token with a field, on the hull. Those on its far side are fainter. */
export function paintCorner(
  painter: Painter,
  x: number,
  y: number,
  radius: number,
  colour: string,
  alpha = 1,
): void {
  painter.draw(circle(x, y, radius), { fill: colour, stroke: ink, width: 0.7, alpha });
}

export function paintHollow(painter: Painter, x: number, y: number, radius: number): void {
  painter.draw(circle(x, y, radius), { fill: halo, stroke: "#3c4250", width: 0.9 });
}

/** A token that has a field only because others were pruned. */
export function paintSurfaced(painter: Painter, x: number, y: number, radius: number): void {
  painter.draw(star(x, y, radius), { fill: "#fff04d", stroke: ink, width: 1.1 });
}

export function paintNaive(painter: Painter, x: number, y: number, radius: number): void {
  painter.draw(diamond(x, y, 1.3 * radius), { fill: naive, stroke: ink, width: radius > 2 ? 0.7 : 0.3 });
}

export function paintProbeDot(painter: Painter, x: number, y: number, radius: number): void {
  painter.draw(circle(x, y, radius), { fill: probe, stroke: halo, width: Math.max(1, radius / 3) });
}

export function paintCone(painter: Painter, ring: Shape): void {
  outlined(painter, ring, CONE, halo);
}

export function paintPlus(painter: Painter, x: number, y: number, radius: number): void {
  outlined(painter, plus(x, y, radius), { stroke: ink, width: 1.5 }, halo);
}

export function paintArrow(
  painter: Painter,
  stroke: string,
  [x0, y0]: [number, number],
  [x1, y1]: [number, number],
  width: number,
): void {
  const [dx, dy] = [(x1 - x0) * 0.22, (y1 - y0) * 0.22];
  const head = line([x1 - dx - dy / 2, y1 - dy + dx / 2], [x1, y1], [x1 - dx + dy / 2, y1 - dy - dx / 2]);
  painter.draw(together([line([x0, y0], [x1, y1]), head]), { stroke, width });
}

export function paintState(painter: Painter, x: number, y: number, radius: number): void {
  painter.speck(x, y, radius, ink, 0.6);
}

/** The state after a letter of the typed text. */
export function paintLetter(painter: Painter, x: number, y: number, radius: number, letter: string): void {
  painter.draw(circle(x, y, radius), { fill: PATH.stroke, stroke: halo, width: 1 });
  // The sign for a space hangs below the line.
  painter.text(letter, x, letter === "␣" ? y - 0.5 * radius : y, {
    fill: halo,
    size: Math.round(1.5 * radius),
    bold: true,
    align: "center",
  });
}

/** The hidden state of a real prompt. */
export function paintPrompt(painter: Painter, x: number, y: number, radius: number): void {
  const corners = polygon(
    [x, y - radius],
    [x + 0.9 * radius, y + 0.6 * radius],
    [x - 0.9 * radius, y + 0.6 * radius],
  );
  outlined(painter, corners, { stroke: ink, width: 1.5 }, halo);
}
