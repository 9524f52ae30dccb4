/** Settings as a URL fragment: readable, versioned, and without the defaults. */

import type { Settings } from "../declarations";
import { ARRANGEMENT, brief, type DefaultsFor, type Name, type Schema, same } from "./schema";

const FREE_TEXT: Name[] = ["text", "reply", "versus"];

export class Links {
  constructor(
    readonly version: number,
    readonly schema: Schema,
    readonly defaultsFor: DefaultsFor,
    /** The figure of each step of the tour, for a link that names a step and no figure. */
    readonly tour: Partial<Settings>[],
  ) {}

  write(settings: Settings): string {
    const defaults = { ...this.defaultsFor(settings.vocab), vocab: this.schema.defaults.vocab };
    const names = this.schema.names.filter((name) => !same(settings[name], defaults[name]));
    // A reader may bring a step's figure back to the defaults, and the link must then say so.
    if (settings.step > 0 && !namesFigure(names)) names.unshift("vocab");
    const items = names.map(
      (name) =>
        `${name}=${FREE_TEXT.includes(name) ? escaped(String(settings[name])) : written(settings[name])}`,
    );
    return `#${[`v=${this.version}`, ...items].join("&")}`;
  }

  /** Whatever is valid in a fragment applies. The rest comes back as messages that name the setting. */
  read(fragment: string): { settings: Settings; problems: string[] } {
    const pairs = fragment
      .replace(/^#/, "")
      .split("&")
      .filter(Boolean)
      .map((item): [string, string] => {
        const [name, ...value] = item.split("=");
        return [decoded(name), decoded(value.join("="))];
      });
    const { valid, problems } = this.schema.check(pairs.filter(([name]) => name !== "v"));
    for (const [name, version] of pairs) {
      if (name !== "v" || version === String(this.version)) continue;
      const origin =
        Number(version) > this.version ? "It comes from a newer version" : "Its version is damaged";
      problems.unshift(`${origin}: v is ${brief(version)}, and this page reads v=${this.version}.`);
    }
    const stepFigure = namesFigure(Object.keys(valid) as Name[]) ? {} : this.tour[(valid.step ?? 0) - 1];
    const given = { ...stepFigure, ...valid };
    return {
      settings: { ...this.defaultsFor(given.vocab ?? this.schema.defaults.vocab), ...given },
      problems,
    };
  }
}

const namesFigure = (names: Name[]): boolean => names.some((name) => !ARRANGEMENT.includes(name));

function written(value: Settings[keyof Settings]): string {
  if (typeof value === "boolean") return value ? "1" : "0";
  return Array.isArray(value) && Array.isArray(value[0]) ? value.join(";") : String(value);
}

/** Chat apps leave a full stop or a hyphen at the end out of a link, so only letters and digits stand bare. */
function escaped(text: string): string {
  const hex = (byte: number) => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  return text.replace(/[^A-Za-z0-9]+/g, (run) => Array.from(new TextEncoder().encode(run), hex).join(""));
}

/** As in Python, a % that begins no escape stands for itself. A + is a +, and not a space. */
function decoded(text: string): string {
  return new URLSearchParams(`=${text.replaceAll("+", "%2B")}`).get("") ?? "";
}
