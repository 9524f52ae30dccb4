/** What the plane and the bars of a path share: its numbers against one rival, and its steps' names. */

import type { PathStep, PathView } from "../../declarations";

/** A path with the chosen rival first. */
export interface FacedPath extends PathView {
  /** The index of the step that did most against that rival. */
  strongest: number;
}

export function facing(view: PathView, isSecond: boolean): FacedPath {
  const pair = <T>([a, b]: T[]): T[] => (isSecond ? [b, a] : [a, b]);
  const trio = <T>([winner, ...rivals]: T[]): T[] => [winner, ...pair(rivals)];
  const steps = view.steps.map((step) => ({ ...step, push: pair(step.push) }));
  const pushes = steps.map(({ push }) => push[0]);
  return {
    names: trio(view.names),
    colours: trio(view.colours),
    steps,
    titles: view.titles,
    leads: pair(view.leads),
    answers: pair(view.answers),
    strongest: pushes.indexOf(Math.max(...pushes)),
  };
}

export const PART_NAMES: Record<PathStep["part"], string> = {
  embedding: "embedding",
  attention: "attention",
  mlp: "MLP",
  block: "layer",
  bias: "bias",
};

export const shortName = ({ part, layer }: PathStep): string =>
  layer === null ? PART_NAMES[part] : `${PART_NAMES[part]} ${layer}`;

export const signed = (push: number): string =>
  Math.abs(push) < 0.005 ? "0.00" : `${push < 0 ? "−" : "+"}${Math.abs(push).toFixed(2)}`;

/** The embedding and the bias are in ink. */
export const colourOf = (
  { part }: Pick<PathStep, "part">,
  colours: Record<"ink" | "attention" | "mlp" | "block", string>,
): string => colours[part === "embedding" || part === "bias" ? "ink" : part];
