/** The vocabularies that are too large for a link, kept in the browser so that a reload finds them. */

import type { OpenedVocabulary } from "../declarations";
import { answersTo } from "../scene/library";
import { database } from "./database";

/** Format 1 did not say which kind of subject a vocabulary is. */
const FORMAT = 2;
const MOST_KEPT = 8;
const MOST_CHARACTERS = 100 * 2 ** 20;

interface Kept {
  format: number;
  /** When it was last opened, and its length. The index holds these, so tidying reads no vocabulary. */
  usage: [number, number];
  vocabulary: OpenedVocabulary;
}

const transact = database("tokenfields", "vocabularies", (store) => store.createIndex("usage", "usage"));

/** Stores a vocabulary, and drops those unused for longest that no longer fit. Says whether it worked. */
export async function keep(vocabulary: OpenedVocabulary): Promise<boolean> {
  const size = vocabulary.packed.length;
  if (size > MOST_CHARACTERS) return false;
  const key = await transact("readwrite", (store) => {
    const record: Kept = { format: FORMAT, usage: [Date.now(), size], vocabulary };
    const stored = store.put(record, vocabulary.name);
    const newestFirst = store.index("usage").openKeyCursor(null, "prev");
    let [count, characters] = [1, size];
    newestFirst.onsuccess = () => {
      const cursor = newestFirst.result;
      if (cursor && cursor.primaryKey !== vocabulary.name) {
        characters += (cursor.key as Kept["usage"])[1];
        if (++count > MOST_KEPT || characters > MOST_CHARACTERS) store.delete(cursor.primaryKey);
      }
      cursor?.continue();
    };
    return stored;
  });
  return key !== undefined;
}

/** Finds a vocabulary by its name, or else by an alias. `kindOf` reads the kind of one in format 1. */
export async function recall(
  name: string,
  kindOf: (packed: string) => Promise<string>,
): Promise<OpenedVocabulary | undefined> {
  const everything = async () => (await transact<Kept[]>("readonly", (store) => store.getAll())) ?? [];
  const record =
    (await transact<Kept | undefined>("readonly", (store) => store.get(name))) ??
    (await everything()).find(({ format, vocabulary }) => format <= FORMAT && answersTo(vocabulary, name));
  if (!record || record.format > FORMAT) return undefined;
  const { vocabulary } = record;
  if (record.format === 1) vocabulary.kind = await kindOf(vocabulary.packed);
  keep(vocabulary);
  return vocabulary;
}
