/** Settings as a URL fragment: readable, versioned, and without the defaults. */

import { config } from "../blocks";
import { brief, check, DEFAULTS, NAMES, type Settings, same } from "./schema";

export type DefaultsFor = (vocab: string) => Settings;

export function writeFragment(settings: Settings, defaultsFor: DefaultsFor): string {
  const defaults = { ...defaultsFor(settings.vocab), vocab: DEFAULTS.vocab };
  const items = NAMES.filter((name) => !same(settings[name], defaults[name])).map(
    (name) => `${name}=${written(settings[name])}`,
  );
  return `#${[`v=${config.linkVersion}`, ...items].join("&")}`;
}

function written(value: Settings[keyof Settings]): string {
  if (typeof value === "boolean") return value ? "1" : "0";
  return Array.isArray(value) && Array.isArray(value[0]) ? value.join(";") : String(value);
}

/** Whatever is valid in a fragment applies. The rest comes back as messages that name the setting. */
export function readFragment(
  fragment: string,
  defaultsFor: DefaultsFor,
): { settings: Settings; problems: string[] } {
  const pairs = fragment
    .replace(/^#/, "")
    .split("&")
    .filter(Boolean)
    .map((item): [string, string] => {
      const [name, ...value] = item.split("=");
      return [decoded(name), decoded(value.join("="))];
    });
  const { valid, problems } = check(pairs.filter(([name]) => name !== "v"));
  for (const [name, version] of pairs) {
    if (name !== "v" || version === String(config.linkVersion)) continue;
    const origin =
      Number(version) > config.linkVersion ? "It comes from a newer version" : "Its version is damaged";
    problems.unshift(`${origin}: v is ${brief(version)}, and this page reads v=${config.linkVersion}.`);
  }
  return { settings: { ...defaultsFor(valid.vocab ?? DEFAULTS.vocab), ...valid }, problems };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
