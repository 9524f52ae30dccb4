/** A model's files, wherever they are, and those that the reader chooses from disk. */

import type { Settings } from "../declarations";

export type Bytes = Uint8Array<ArrayBuffer>;

export interface ModelFile {
  /** In bytes, if it is known. */
  size?: number;
  pieces: AsyncIterable<Bytes>;
}

export interface ModelFiles {
  name: string;
  /** It is empty for files from disk, which Python then names by their checksum. */
  revision: string;
  /** What Python's checksum of them must be, if they have been read before. */
  checksum?: number;
  /** There is none if the model has no such file. */
  open(file: string): Promise<ModelFile | undefined>;
}

/** Files pass to Python, and to the browser's storage, in pieces of about this many bytes. */
export const PIECE = 2 ** 22;

export const isFromDisk = ({ revision }: Pick<Settings, "revision">): boolean =>
  revision.startsWith("files-");

/** Whether files that were dropped on the page are a model's, and not a vocabulary's. */
export const isModel = (files: File[]): boolean => files.some(({ name }) => name.endsWith(".safetensors"));

export function fromDisk(files: File[]): ModelFiles {
  if (!files.every((file) => file instanceof File))
    throw new Error("A model is a name on the Hub, or a list of files.");
  // A folder's own files come before those of the same name in its subfolders.
  const depth = (file: File) => file.webkitRelativePath.split("/").length;
  const top = Math.min(...files.map(depth));
  const own = files.filter((file) => depth(file) === top);
  const folder = own[0]?.webkitRelativePath.split("/").at(-2) ?? "";
  return {
    name: folder.replace(/[^\w.-]+/g, "-").slice(0, 100) || "model-from-disk",
    revision: "",
    async open(name) {
      const [file, other] = own.filter((each) => each.name === name);
      if (other) throw new Error(`Two of these files are called ${name}. Choose one model’s files.`);
      return file && { size: file.size, pieces: piecesOf(file) };
    },
  };
}

async function* piecesOf(file: Blob): AsyncIterable<Bytes> {
  for (let start = 0; start < file.size; start += PIECE)
    yield new Uint8Array(await file.slice(start, start + PIECE).arrayBuffer());
}

/** Larger than any tokenizer of a model that the page can run. */
const LARGEST_SMALL_FILE = 2 ** 26;

/** Reads a configuration or a tokenizer whole. */
export async function readSmall(files: ModelFiles, name: string): Promise<Blob | undefined> {
  const file = await files.open(name);
  if (!file) return undefined;
  let whole = new Blob();
  for await (const piece of file.pieces) {
    whole = new Blob([whole, piece]);
    if (whole.size > LARGEST_SMALL_FILE)
      throw new Error(`${name} is over ${LARGEST_SMALL_FILE / 2 ** 20} MB, which is the limit.`);
  }
  return whole;
}

export const bytesOf = async (...blobs: Blob[]): Promise<Bytes> =>
  new Uint8Array(await new Blob(blobs).arrayBuffer());
