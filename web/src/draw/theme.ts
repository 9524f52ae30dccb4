/** The style sheet's colours, for drawing. */

import type { Criterion } from "../declarations";

const NAMES = [
  "paper",
  "plot",
  "ink",
  "muted",
  "rule",
  "probe",
  "naive",
  "scale",
  "pruned",
  "attention",
  "mlp",
  "block",
] as const;

export type Theme = Record<(typeof NAMES)[number], string> & {
  font: string;
  series: Record<Criterion, string>;
};

/** Marks on the fields are the same in both themes, because the fields are. */
export const ON_FIELDS = {
  ink: "#1b1f2a",
  halo: "#ffffff",
  probe: "#c2104b",
  naive: "#f26a00",
  pruned: "#6f7480",
  attention: "#5226b0",
  mlp: "#00695c",
  block: "#174a94",
};

/** How each criterion's curve is dashed, in the order of legends. Its colour is `--by-` and its name. */
export const DASHES: Record<Criterion, number[] | undefined> = {
  area: undefined,
  mass: [6, 2],
  scale: [8, 2, 2, 2],
  naive: undefined,
  counts: [4, 2],
  calmass: undefined,
  random: [1.5, 2.5],
  ids: [5, 4],
};

export function readTheme(): Theme {
  const style = getComputedStyle(document.body);
  const read = (names: readonly string[], prefix: string) =>
    Object.fromEntries(names.map((name) => [name, style.getPropertyValue(prefix + name).trim()]));
  return {
    ...read(NAMES, "--"),
    font: style.fontFamily,
    series: read(Object.keys(DASHES), "--by-"),
  } as Theme;
}

export type Rgb = [number, number, number];

export const rgb = (hex: string): Rgb =>
  [1, 3, 5].map((k) => Number.parseInt(hex.slice(k, k + 2), 16)) as Rgb;

/** A darker and stronger colour of the same hue, which stands out on the colour itself. */
export function deepened(hex: string): string {
  const channels = rgb(hex);
  const [low, high] = [Math.min(...channels), Math.max(...channels)];
  const deep = (channel: number) => Math.round(22 + (118 * (channel - low)) / (high - low || 1));
  return `#${channels.map((channel) => deep(channel).toString(16).padStart(2, "0")).join("")}`;
}
