/** The order in which the page asks for the parts that `explorer/parts.py` computes. */

import type { Parts, Tracked, Vector } from "../declarations";

export type PartName = keyof Parts;

/** Parts, each with the values of the settings that it was computed from. */
export type Computed = { [Name in PartName]?: Tracked & { value: Parts[Name] } };

/** No picture can be drawn without these. */
export const CORE: PartName[] = ["source", "tokens", "fields"];
/** These arrive together, so the views never mix two states. */
export const PICTURE: PartName[] = [
  ...CORE,
  "census",
  "naive",
  "states",
  "band",
  "probe",
  "inspection",
  "typed",
  "wins",
  "passage",
  "position",
];
/** These follow one at a time while something in sight needs them, and are marked as pending meanwhile. */
export const FOLLOWING: PartName[] = [
  "hull",
  "continuation",
  "summary",
  "gauge",
  "ranking",
  "brittle",
  "loss",
  "mass",
  "curves",
  "heads",
];

/** Arrays of vectors are flat, three numbers each. */
export const at = (vectors: ArrayLike<number>, index: number): Vector => [
  vectors[3 * index],
  vectors[3 * index + 1],
  vectors[3 * index + 2],
];
