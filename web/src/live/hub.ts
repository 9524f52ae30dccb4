/** A model's files on the Hugging Face Hub. Every request is a plain GET, with no referrer and no cookie. */

import { brief } from "../state/schema";
import { type Bytes, type ModelFiles, PIECE } from "./model-files";

const PATIENCE_SECONDS = 30;

export interface HubName {
  name: string;
  /** Without one, it is the newest. */
  revision: string;
}

/** Reads a model's name, or the address of its page. */
export function hubName(text: string, revision = ""): HubName {
  const [, name, own] =
    /^(?:https?:\/\/)?(?:(?:huggingface|hf)\.co\/)?(\w[\w.-]{0,95}(?:\/\w[\w.-]{0,95})?)(?:\/tree\/(\w[\w.-]{0,99}))?\/?$/.exec(
      text.trim(),
    ) ?? [];
  if (!name)
    throw new Error(`${brief(text)} is not the name of a model on the Hub, such as openai-community/gpt2.`);
  if (!/^(\w[\w./-]*)?$/.test(revision)) throw new Error(`${brief(revision)} is not a revision of a model.`);
  return { name, revision: own ?? revision };
}

/** Its first answer tells the commit, and all other files then come from that one. */
export function onHub(hub: string, { name, revision }: HubName, signal: AbortSignal): ModelFiles {
  let isFirst = true;
  const files: ModelFiles = {
    name,
    revision: revision || "main",
    async open(file) {
      const request = new HubRequest(
        `${hub}/${name}/resolve/${encodeURIComponent(files.revision)}/${file}`,
        signal,
      );
      const response = await request.response();
      if (response.status === 404 && !isFirst) return undefined;
      if (!response.ok) throw new Error(await refusal(response, files, file));
      const commit = /\b[0-9a-f]{40}\b/.exec(`${response.headers.get("x-repo-commit")} ${response.url}`);
      if (isFirst && commit) files.revision = commit[0];
      isFirst = false;
      return {
        size: Number(response.headers.get("content-length")) || undefined,
        pieces: request.pieces(response, file),
      };
    },
  };
  return files;
}

/** The size of the files that would be downloaded, if the Hub's list of files tells it. */
export async function listedSize(
  hub: string,
  { name, revision }: ModelFiles,
  signal: AbortSignal,
): Promise<number | undefined> {
  try {
    const address = `${hub}/api/models/${name}/revision/${encodeURIComponent(revision)}?blobs=true`;
    const listed: { rfilename: string; size: number }[] = (
      await (await new HubRequest(address, signal).response()).json()
    ).siblings;
    const total = (names: RegExp) =>
      listed.reduce((sum, each) => sum + (names.test(each.rfilename) ? each.size : 0), 0);
    const weights = total(/^model\.safetensors$/) || total(/^model-\d+-of-\d+\.safetensors$/);
    return weights ? weights + total(/^tokenizer\.json$/) : undefined;
  } catch {
    return undefined;
  }
}

/** A request that ends when the reader cancels it, or when nothing has come for a while. */
class HubRequest {
  readonly #stop = new AbortController();

  constructor(
    readonly address: string,
    readonly signal: AbortSignal,
  ) {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => this.#stop.abort(), { once: true });
  }

  response(): Promise<Response> {
    // We keep a model ourselves, so the browser's cache would only hold it twice.
    const options = { referrerPolicy: "no-referrer", credentials: "omit", cache: "no-store" } as const;
    const answer = fetch(this.address, { ...options, signal: this.#stop.signal });
    return this.#patiently(answer, "huggingface.co cannot be reached. Check the connection, and try again.");
  }

  async *pieces(response: Response, file: string): AsyncIterable<Bytes> {
    const reader = response.body?.getReader();
    let [held, size]: [Bytes[], number] = [[], 0];
    while (reader) {
      const { value } = await this.#patiently(reader.read(), `The download of ${file} broke off. Try again.`);
      if (value) [held, size] = [[...held, value], size + value.length];
      if (size >= PIECE || (size && !value)) {
        yield joined(held, size);
        [held, size] = [[], 0];
      }
      if (!value) return;
    }
  }

  async #patiently<Result>(work: Promise<Result>, failure: string): Promise<Result> {
    const timer = setTimeout(() => this.#stop.abort(), 1000 * PATIENCE_SECONDS);
    try {
      return await work;
    } catch {
      this.signal.throwIfAborted();
      const isStalled = this.#stop.signal.aborted;
      throw new Error(
        isStalled ? `Nothing came from huggingface.co for ${PATIENCE_SECONDS} seconds. Try again.` : failure,
      );
    } finally {
      clearTimeout(timer);
    }
  }
}

function joined(parts: Bytes[], size: number): Bytes {
  const whole = new Uint8Array(size);
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

async function refusal(response: Response, { name, revision }: ModelFiles, file: string): Promise<string> {
  const { status, headers } = response;
  const said = `${headers.get("x-error-code")} ${await response.text().catch(() => "")}`;
  if ([401, 403].includes(status) && /gated|restricted/i.test(said))
    return `${name} is gated: it needs a login, which the page never sends. Download it yourself, and choose its files.`;
  if (/EntryNotFound/.test(said))
    return `${name} has no ${file}, so it is not a model that the page can run.`;
  if ([401, 403, 404].includes(status))
    return `There is no public model called ${name} on huggingface.co${revision === "main" ? "" : ` at the revision ${revision}`}.`;
  return `huggingface.co answered the request for ${file} with the error ${status}. Try again later.`;
}
