/** The flip angle: the way from a state to its nearest border. */
import type { App } from "../app";
import type { Painter } from "../draw/painter";
import type { Projection } from "../draw/projection";
import { ON_FIELDS } from "../draw/theme";
import { toPlace } from "../draw/vectors";

export const FLIP = { stroke: ON_FIELDS.probe, width: 1.5, dash: [3, 2] };

/** All that `paintFlip` reads, apart from the projection. */
export function flipInputs({ scene }: App): unknown[] {
  const reading = scene.get("probe");
  return [[reading?.point, reading?.flip_point].join()];
}

export function paintFlip(painter: Painter, { scene }: App, projection: Projection): void {
  const reading = scene.get("probe");
  if (!reading?.flip_point) return;
  const coordinates = [toPlace(reading.point), toPlace(reading.flip_point)];
  painter.draw(projection.path({ type: "LineString", coordinates }), FLIP);
}
