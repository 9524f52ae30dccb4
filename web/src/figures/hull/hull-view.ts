/** Where the hull's figure puts a point. */

import type { Parts, Settings, Vector } from "../../declarations";
import { axesOf, rotationOf } from "../../draw/projection";
import { dot } from "../../draw/vectors";
import { remembered } from "../figure";

export type Screen = (point: Vector) => [number, number];

const longest = remembered((scale: Float64Array) => scale.reduce((a, b) => Math.max(a, b), 0) || 1);

/** `reach` is the longest scale, and `stretch` the pixels that a scale of 1 takes. */
export function hullView(width: number, whole: number, { view, roll }: Settings, tokens: Parts["tokens"]) {
  // An export has its key below the square that the hull is drawn in.
  const height = Math.min(whole, width);
  const [toward, right, up] = axesOf(rotationOf(view, roll));
  const reach = longest(tokens.scale);
  const stretch = Math.min(0.47 * width, 0.49 * height) / reach;
  const screen: Screen = (point) => [
    width / 2 + stretch * dot(point, right),
    height / 2 - stretch * dot(point, up),
  ];
  return { toward, right, up, reach, stretch, screen };
}
