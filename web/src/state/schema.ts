/** The settings' types, and checking values against the schema that Python wrote into the page. */

import { config } from "../blocks";

/** Longitude and latitude, in degrees. */
export type Place = [number, number];

export interface Settings {
  vocab: string;
  n: number;
  sigma: number;
  layout: string;
  seed: number;
  bias: number;
  beta: number;
  shade: "argmax" | "blend" | "entropy" | "token";
  shift: number;
  shiftdir: Place;
  dots: "fixed" | "naive";
  prune: number;
  by: string;
  cull: boolean;
  states: "uniform" | "clusters";
  kappa: number;
  centres: Place[];
  calib: number;
  eps: number;
  band: boolean;
  probe: Place;
  token: number;
  view: Place;
  roll: number;
  zoom: number;
  axis: "linear" | "log";
  step: number;
  embed: string;
  controls: string;
  edits: string;
  data: string;
}

export type Name = keyof Settings;

export interface Rule {
  kind: "number" | "integer" | "choice" | "flag" | "place" | "places" | "text";
  title: string;
  default: unknown;
  expected: string;
  low: number;
  high: number;
  choices: Record<string, string>;
  pattern: string;
}

export const NAMES = Object.keys(config.schema) as Name[];
export const DEFAULTS = Object.fromEntries(
  NAMES.map((name) => [name, config.schema[name].default]),
) as unknown as Settings;

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?$/i;

export const same = (a: unknown, b: unknown): boolean =>
  a === b || (typeof a === "object" && JSON.stringify(a) === JSON.stringify(b));

export const brief = (text: string): string => `“${text.length > 40 ? `${text.slice(0, 39)}…` : text}”`;

/** Sorts values, typed or written as in a link, into the valid ones and messages about the rest. */
export function check(values: Iterable<[string, unknown]>): { valid: Partial<Settings>; problems: string[] } {
  const valid: Record<string, unknown> = {};
  const problems: string[] = [];
  for (const [name, value] of values) {
    if (!Object.hasOwn(config.schema, name)) {
      problems.push(`There is no setting called ${brief(name)}.`);
      continue;
    }
    const rule = config.schema[name as Name];
    const converted = convert(rule, value);
    if (converted === undefined)
      problems.push(`${name} must be ${rule.expected}, not ${brief(String(value))}.`);
    else valid[name] = converted;
  }
  return { valid, problems };
}

function convert(rule: Rule, value: unknown): unknown {
  switch (rule.kind) {
    case "number":
      return within(value, rule.low, rule.high);
    case "integer": {
      const number = within(value, rule.low, rule.high);
      return Number.isInteger(number) ? number : undefined;
    }
    case "choice":
      return typeof value === "string" && Object.hasOwn(rule.choices, value) ? value : undefined;
    case "flag":
      return /^(0|1|true|false)$/.test(String(value)) ? /1|true/.test(String(value)) : undefined;
    case "place":
      return place(value);
    case "places": {
      const places = items(value, ";").map(place);
      return places.length >= 1 && places.length <= rule.high && places.every(Boolean) ? places : undefined;
    }
    case "text":
      return typeof value === "string" && new RegExp(`^(?:${rule.pattern})$`).test(value) ? value : undefined;
  }
}

function items(value: unknown, separator: string): unknown[] {
  return typeof value === "string" ? value.split(separator) : Array.isArray(value) ? value : [];
}

function within(value: unknown, low: number, high: number): number | undefined {
  const number = typeof value === "string" && NUMBER.test(value.trim()) ? Number(value) : value;
  return typeof number === "number" && number >= low && number <= high ? number : undefined;
}

function place(value: unknown): Place | undefined {
  const parts = items(value, ",");
  const [longitude, latitude] = [within(parts[0], -360, 360), within(parts[1], -90, 90)];
  return parts.length === 2 && longitude !== undefined && latitude !== undefined
    ? [longitude, latitude]
    : undefined;
}
