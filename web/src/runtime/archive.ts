/** Unpacks the runtime's archives: base64 of xz of a JSON line of paths and sizes, then the files. */

import { XzReadableStream } from "xz-decompress";
import { fromBase64 } from "./base64";
import { cannotRun, DAMAGED } from "./messages";

export type Files = Map<string, Uint8Array<ArrayBuffer>>;

const EMPTY_MODULE = new Uint8Array([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0]);

export async function unpack(base64: string): Promise<Files> {
  const bytes = await decompress(base64).catch(async () => {
    // The decoder is WebAssembly itself, so a browser that forbids WebAssembly fails here first.
    await WebAssembly.compile(EMPTY_MODULE).catch((error) => Promise.reject(cannotRun(error)));
    throw new Error(DAMAGED);
  });
  let offset = bytes.indexOf("\n".charCodeAt(0)) + 1;
  const index: [string, number][] = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)));
  const files: Files = new Map();
  for (const [path, size] of index) {
    files.set(path, bytes.subarray(offset, offset + size));
    offset += size;
  }
  return files;
}

/** Rejects if the data is cut short or fails its checksum. */
async function decompress(base64: string): Promise<Uint8Array<ArrayBuffer>> {
  const packed = new ReadableStream<Uint8Array>({
    start(controller) {
      controller.enqueue(fromBase64(base64));
      controller.close();
    },
  });
  return new Uint8Array(await new Response(new XzReadableStream(packed)).arrayBuffer());
}
