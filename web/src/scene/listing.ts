/** What the vocabularies are called in a list, where a closed box shows only the first few words. */

import type { Offer } from "../declarations";
import { type Entry, LETTERS } from "./library";

export interface Group {
  label: string;
  items: { name: string; text: string }[];
}

/** A slice's title is "model: slice". */
export const modelOf = (title: string): string => title.split(": ")[0];

const isOfModel = ({ model }: Entry): boolean => Boolean(model) && model !== LETTERS;

/**
 * Each real model has a group, which names it so that each slice's own words come first. Other vocabularies
 * are grouped as their offers say, and those that share a title are numbered in the order in which they came.
 */
export function grouped(entries: Entry[], offers: Record<string, Offer>): Group[] {
  const kinds = Object.keys(offers);
  const sorted = entries.toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
  const keyOf = (entry: Entry) => (isOfModel(entry) ? `model ${entry.model}` : offers[entry.kind].group);
  const isAmongModels = new Set(entries.filter(isOfModel).map(keyOf)).size > 1;
  return [...new Set(sorted.map(keyOf))].map((key) => {
    const members = sorted.filter((entry) => keyOf(entry) === key);
    const [first] = members;
    if (!isOfModel(first)) return { label: key, items: members.map((entry) => numbered(entry, members)) };
    const model = modelOf(first.title);
    const items = members.map(({ name, title }) => {
      const text = title.slice(model.length + 2).replace(/^Through (.)/, (_, letter) => letter.toUpperCase());
      return { name, text: isAmongModels ? `${text} (${model})` : text };
    });
    return { label: offers[first.kind].extent === "slice" ? `Slices of ${model}` : model, items };
  });
}

function numbered(entry: Entry, members: Entry[]): Group["items"][number] {
  const namesakes = members.filter(({ title }) => title === entry.title);
  const number = namesakes.length > 1 ? `${namesakes.indexOf(entry) + 1}. ` : "";
  return { name: entry.name, text: number + entry.title };
}
