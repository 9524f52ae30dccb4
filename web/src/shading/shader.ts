/** One view's soft shading: something at once in every frame, and the exact image as soon as time allows. */

import type { Projection } from "../draw/projection";
import { clamp } from "../format";
import type { Field } from "./field";
import { raster } from "./raster";
import { bake, lookUp } from "./texture";

const SLICE_MS = 5;
const REST_MS = 90; // the exact image waits for the reader's hand to pause
const TEXTURE_ZOOM = 4;
const TURNING_SIDE = 200;

function toCanvas(image: ImageData, canvas = document.createElement("canvas")): HTMLCanvasElement {
  if (canvas.width !== image.width || canvas.height !== image.height)
    Object.assign(canvas, { width: image.width, height: image.height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

function* shaded(field: Field, projection: Projection, width: number): Generator<void, ImageData> {
  const [image, step] = [new ImageData(width, width), projection.side / width];
  yield* raster(field, image, (x, y) => projection.invert((x + 0.5) * step, (y + 0.5) * step));
  return image;
}

/** Works for one slice of time. */
function advance<Result>(job: Generator<void, Result>): IteratorResult<void, Result> {
  const deadline = performance.now() + SLICE_MS;
  for (;;) {
    const progress = job.next();
    if (progress.done || performance.now() > deadline) return progress;
  }
}

/** A turn of the event loop, without the delay that browsers add to chained timers. */
function breathe(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });
}

/** Runs a job in slices, and gives it up as soon as it is no longer `wanted`. */
async function complete<Result>(
  job: Generator<void, Result>,
  wanted: () => boolean,
): Promise<Result | undefined> {
  while (wanted()) {
    const progress = advance(job);
    if (progress.done) return progress.value;
    await breathe();
  }
}

/** The exact image, for an export. */
export async function exactImage(
  field: Field,
  projection: Projection,
  width: number,
): Promise<HTMLCanvasElement | undefined> {
  const image = await complete(shaded(field, projection, width), () => true);
  return image && toCanvas(image);
}

interface Asked {
  field: Field;
  projection: Projection;
  width: number;
}

export class Shader {
  /** Goes up whenever a better image is ready. */
  version = 0;
  /** These resolve once there is an image for the latest request, and once it is exact. */
  drafted: Promise<void> = Promise.resolve();
  finished: Promise<void> = Promise.resolve();
  readonly #canvas = document.createElement("canvas");
  #asked: Asked | undefined;
  #drawn: Projection | undefined;
  #texture: { field: Field; texels?: Uint32Array } | undefined;

  constructor(readonly onImproved: () => void) {}

  /** The best image so far, if there is any for this projection. */
  image(field: Field, projection: Projection, width: number): HTMLCanvasElement | undefined {
    const asked = this.#asked;
    if (asked?.field !== field || asked.projection !== projection || asked.width !== width) {
      const next = { field, projection, width };
      this.#asked = next;
      this.drafted = this.#draft(next);
      this.finished = this.drafted.then(() => this.#refine(next));
    }
    return this.#drawn === projection ? this.#canvas : undefined;
  }

  stop(): void {
    this.#asked = this.#texture = this.#drawn = undefined;
  }

  /** Looks the colours up if the field has been baked, and otherwise shades it coarsely. */
  async #draft(asked: Asked): Promise<void> {
    const { field, projection } = asked;
    const texels = this.#texture?.field === field && projection.zoom <= TEXTURE_ZOOM && this.#texture.texels;
    if (texels) {
      const image = new ImageData(TURNING_SIDE, TURNING_SIDE);
      lookUp(texels, projection, image);
      this.#show(image, projection);
      return;
    }
    const draft = shaded(
      field,
      projection,
      Math.round(clamp(Math.sqrt(3e5 / field.everyone.ids.length), 17, 97)),
    );
    const progress = advance(draft);
    if (progress.done) this.#show(progress.value, projection);
    else await breathe().then(() => this.#improve(draft, asked));
  }

  async #refine(asked: Asked): Promise<void> {
    const { field, projection, width } = asked;
    if (this.#asked !== asked) return;
    if (projection.kind === "globe" && this.#texture?.field !== field) this.#bake(field);
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
    await this.#improve(shaded(field, projection, width), asked);
  }

  async #improve(job: Generator<void, ImageData>, asked: Asked): Promise<void> {
    const image = await complete(job, () => this.#asked === asked);
    if (!image || this.#asked !== asked) return;
    this.#show(image, asked.projection);
    this.version++;
    this.onImproved();
  }

  #show(image: ImageData, projection: Projection): void {
    toCanvas(image, this.#canvas);
    this.#drawn = projection;
  }

  async #bake(field: Field): Promise<void> {
    const texture: { field: Field; texels?: Uint32Array } = { field };
    this.#texture = texture;
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
    texture.texels = await complete(bake(field), () => this.#texture === texture);
  }
}
