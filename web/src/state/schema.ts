/** Checking values against the settings' rules, which come from `formats/settings.py`. */

import type { Config, Place, PlacesRule, RangeRule, Rule, Settings } from "../declarations";

export type Name = keyof Settings;
export type Changes = Partial<Settings>;

/** A vocabulary may bring defaults of its own. */
export type DefaultsFor = (vocab: string) => Settings;

/** The settings that arrange the page. All the others make the figure. */
export const ARRANGEMENT: Name[] = [
  "axis",
  "tint",
  "against",
  "bare",
  "section",
  "step",
  "topic",
  "figures",
  "embed",
  "controls",
];

type RuleFor<Value> = [Value] extends [number] ? RangeRule : [Value] extends [Place[]] ? PlacesRule : Rule;

/** Of a place's longitude and latitude. */
const ANGLE_LIMITS = [360, 90];
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?$/i;

export const same = (a: unknown, b: unknown): boolean =>
  a === b || (typeof a === "object" && JSON.stringify(a) === JSON.stringify(b));

export const picked = (from: Changes, names: readonly Name[]): Changes =>
  Object.fromEntries(names.map((name) => [name, from[name]]));

/** Those of `names` whose values differ. */
export const differing = (a: Changes, b: Changes, names: readonly Name[]): Name[] =>
  names.filter((name) => !same(a[name], b[name]));

export const brief = (text: string): string => `“${text.length > 40 ? `${text.slice(0, 39)}…` : text}”`;

export class Schema {
  readonly rules: { [Key in Name]: RuleFor<Settings[Key]> };
  /** In the order in which links list them. */
  readonly names: Name[];
  readonly defaults: Settings;

  constructor(rules: Config["schema"]) {
    this.rules = rules as Schema["rules"];
    this.names = Object.keys(rules) as Name[];
    this.defaults = Object.fromEntries(
      this.names.map((name) => [name, rules[name].default]),
    ) as unknown as Settings;
  }

  /** Sorts values, typed or written as in a link, into the valid ones and messages about the rest. */
  check(values: Iterable<[string, unknown]>): { valid: Partial<Settings>; problems: string[] } {
    const valid: Record<string, unknown> = {};
    const problems: string[] = [];
    for (const [name, value] of values) {
      if (!Object.hasOwn(this.rules, name)) {
        problems.push(`There is no setting called ${brief(name)}.`);
        continue;
      }
      const rule = this.rules[name as Name];
      const converted = convert(rule, value);
      if (converted === undefined)
        problems.push(`${name} must be ${rule.expected}, not ${brief(String(value))}.`);
      else valid[name] = converted;
    }
    return { valid, problems };
  }

  /** Like `check`, for what the reader has entered in a control. A problem names the control's label. */
  checkEntered(name: Name, value: unknown): { valid: Partial<Settings>; problems: string[] } {
    const { valid, problems } = this.check([[name, value]]);
    return { valid, problems: problems.map((text) => this.rules[name].title + text.slice(name.length)) };
  }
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
      return typeof value === "string" && new RegExp(`^(?:${rule.pattern})$`, "u").test(value)
        ? value
        : undefined;
  }
}

function items(value: unknown, separator: string): unknown[] {
  return typeof value === "string" ? value.split(separator) : Array.isArray(value) ? value : [];
}

function within(value: unknown, low: number, high: number): number | undefined {
  const number = typeof value === "string" && NUMBER.test(value.trim()) ? Number(value) : value;
  return typeof number === "number" && number >= low && number <= high ? number : undefined;
}

/** What is wrong with a longitude (0) or latitude (1) that the reader has entered in the box `label`. */
export function angleProblem(label: string, index: number, value: string): string | undefined {
  const most = ANGLE_LIMITS[index];
  if (within(value, -most, most) !== undefined) return undefined;
  return `${label} must be a number from −${most} to ${most}${value ? `, not ${brief(value)}` : ""}.`;
}

function place(value: unknown): Place | undefined {
  const parts = items(value, ",");
  const [longitude, latitude] = ANGLE_LIMITS.map((most, index) => within(parts[index], -most, most));
  return parts.length === 2 && longitude !== undefined && latitude !== undefined
    ? [longitude, latitude]
    : undefined;
}
