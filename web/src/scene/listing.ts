/** What the vocabularies are called in a list, where a closed box shows only the first few words. */

import type { Entry } from "./library";

export interface Listed {
  name: string;
  text: string;
}

/** A slice's title is "model: slice". */
export const modelOf = (title: string): string => title.split(": ")[0];

/** A group names its model, so that each slice's own words come first. */
export function slicesByModel(entries: Entry[]): { model: string; whole: boolean; slices: Listed[] }[] {
  const models = [...new Set(entries.flatMap(({ model }) => model ?? []))];
  return models.map((key) => {
    const slices = entries.filter(({ model }) => model === key);
    const model = modelOf(slices[0].title);
    const text = ({ title }: Entry) =>
      title.slice(model.length + 2).replace(/^Through (.)/, (_, first) => first.toUpperCase()) +
      (models.length > 1 ? ` (${model})` : "");
    return {
      model,
      whole: Boolean(slices[0].whole),
      slices: slices.map((entry) => ({ name: entry.name, text: text(entry) })),
    };
  });
}

/** Those that share a title are numbered, in the order in which they came. */
export function ownVocabularies(entries: Entry[]): Listed[] {
  const own = entries.filter(({ model, head, explained }) => !model && !head && !explained);
  return own.map((entry) => {
    const namesakes = own.filter(({ title }) => title === entry.title);
    const number = namesakes.length > 1 ? `${namesakes.indexOf(entry) + 1}. ` : "";
    return { name: entry.name, text: number + entry.title };
  });
}
