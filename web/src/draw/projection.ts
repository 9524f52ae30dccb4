/**
 * The globe's and the map's projections.
 *
 * d3-geo draws circles, lines and the graticule. Cells take a direct route, because thousands of them must
 * be drawn in a frame and d3's polygon clipping fails on slivers and half-circle edges. For that route
 * both projections cover the whole sphere but for the centre's antipode: the globe's far side continues
 * outside its disc, where it is clipped away.
 */

import {
  type GeoPermissibleObjects,
  type GeoProjection,
  geoAzimuthalEqualArea,
  geoOrthographic,
  geoPath,
  geoRotation,
} from "d3-geo";
import type { Place, Vector } from "../declarations";
import { circle, type Shape } from "./painter";
import { cross, dot, toVector } from "./vectors";

export type Rotation = [number, number, number];

export const rotationOf = ([longitude, latitude]: Place, roll: number): Rotation => [
  -longitude,
  -latitude,
  roll,
];

/** The directions that face the viewer, point right and point up. */
export function axesOf(rotation: Rotation): [Vector, Vector, Vector] {
  const { invert } = geoRotation(rotation);
  const [toward, right] = [toVector(invert([0, 0])), toVector(invert([90, 0]))];
  return [toward, right, cross(toward, right)];
}

export class Projection {
  readonly centre: number;
  readonly radius: number;
  readonly disc: Shape;
  readonly toward: Vector;
  readonly right: Vector;
  readonly up: Vector;
  readonly d3: GeoProjection;
  /** Where `project` leaves its result, to spare an allocation per point. */
  x = 0;
  y = 0;
  depth = 0;

  constructor(
    readonly kind: "globe" | "map",
    readonly side: number,
    readonly rotation: Rotation = [0, 0, 0],
    readonly zoom = 1,
  ) {
    this.centre = side / 2;
    this.radius = side / 2 - 1;
    this.disc = circle(this.centre, this.centre, this.radius);
    [this.toward, this.right, this.up] = axesOf(rotation);
    this.d3 = (kind === "globe" ? geoOrthographic() : geoAzimuthalEqualArea())
      .rotate(rotation)
      .translate([this.centre, this.centre])
      .scale(this.unit)
      .precision(0.3);
  }

  /** Pixels per radian at the centre. */
  get unit(): number {
    return this.kind === "globe" ? this.radius * this.zoom : this.radius / 2;
  }

  /** Sets `x`, `y` and `depth` for a unit vector, and says whether it is in sight. */
  project(px: number, py: number, pz: number): boolean {
    const { right, up, toward } = this;
    let across = right[0] * px + right[1] * py + right[2] * pz;
    let upward = up[0] * px + up[1] * py + up[2] * pz;
    const depth = toward[0] * px + toward[1] * py + toward[2] * pz;
    let stretch = this.radius * this.zoom;
    if (depth < 0) {
      // Symmetric vocabularies put corners exactly at the antipode, which has no direction. Step off it.
      across += 2.1e-5 * depth;
      upward += 1.3e-5 * depth;
      const distance = this.kind === "globe" ? 1 - depth : Math.sqrt((1 - depth) / 2);
      stretch *= distance / Math.sqrt(across * across + upward * upward);
    } else if (this.kind === "map") {
      stretch /= Math.sqrt(2 + 2 * depth);
    }
    this.x = this.centre + stretch * across;
    this.y = this.centre - stretch * upward;
    this.depth = depth;
    return this.kind === "map" || stretch * stretch * (across * across + upward * upward) <= this.radius ** 2;
  }

  /** Where a unit vector is drawn, if it is in sight. */
  locate(point: Vector): [number, number] | undefined {
    return this.project(...point) ? [this.x, this.y] : undefined;
  }

  contains(x: number, y: number): boolean {
    return Math.hypot(x - this.centre, y - this.centre) <= this.radius;
  }

  /** The unit vector under a pixel. Outside the disc, that of the nearest point of its rim. */
  invert(x: number, y: number): Vector {
    const { toward, right, up } = this;
    const across = x - this.centre;
    const upward = this.centre - y;
    const distance = Math.sqrt(across * across + upward * upward);
    const share = Math.min(distance / this.radius, 1 - 1e-12) / this.zoom;
    const depth = this.kind === "globe" ? Math.sqrt(1 - share * share) : 1 - 2 * share * share;
    const outward = (this.kind === "globe" ? share : Math.sqrt(1 - depth * depth)) / (distance || 1);
    return [
      toward[0] * depth + (right[0] * across + up[0] * upward) * outward,
      toward[1] * depth + (right[1] * across + up[1] * upward) * outward,
      toward[2] * depth + (right[2] * across + up[2] * upward) * outward,
    ];
  }

  /** Pixels per radian near a unit vector, along the radius and around the centre. */
  stretchAt(point: Vector): [number, number] {
    const depth = dot(point, this.toward);
    const half = Math.sqrt(Math.max((1 + depth) / 2, 1e-6));
    return this.kind === "globe" ? [this.unit * depth, this.unit] : [this.unit * half, this.unit / half];
  }

  path(object: GeoPermissibleObjects): Shape {
    return (pen) => geoPath(this.d3, pen as CanvasRenderingContext2D)(object);
  }
}
