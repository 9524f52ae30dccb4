/** Reads what `explorer/wire.py` packs: JSON, with typed arrays that view the same buffer. */

const TYPES = { u1: Uint8Array, i4: Int32Array, f4: Float32Array, f8: Float64Array };

interface Stored {
  $: keyof typeof TYPES;
  at: number;
  length: number;
}

export function unpack<Value>(packed: Uint8Array): Value {
  const bytes = packed.byteOffset % 8 ? packed.slice() : packed;
  const end = 4 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  const text = new TextDecoder().decode(bytes.subarray(4, end));

  function revive(value: unknown): unknown {
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    if ("$" in value) {
      const { $, at, length } = value as Stored;
      return new TYPES[$](bytes.buffer as ArrayBuffer, bytes.byteOffset + end + at, length);
    }
    const record = value as Record<string, unknown>;
    for (const key of Object.keys(record)) record[key] = revive(record[key]);
    return record;
  }
  return revive(JSON.parse(text)) as Value;
}

/** Whether two unpacked values hold the same data. */
export function isEqual(a: unknown, b: unknown): boolean {
  if (a === b || typeof a !== "object" || typeof b !== "object" || !a || !b) return a === b;
  if (ArrayBuffer.isView(a)) {
    const [first, second] = [a, b] as Float64Array[];
    return first.length === second.length && first.every((value, index) => value === second[index]);
  }
  const [entries, others] = [Object.entries(a), b as Record<string, unknown>];
  return (
    entries.length === Object.keys(b).length && entries.every(([key, value]) => isEqual(value, others[key]))
  );
}
