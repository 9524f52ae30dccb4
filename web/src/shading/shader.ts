/** One view's soft shading: something at once in every frame, and the exact image as soon as time allows. */

import type { Projection } from "../draw/projection";
import { clamp } from "../format";
import type { Field } from "./field";
import { raster } from "./raster";
import { bake, lookUp } from "./texture";

const SLICE_MS = 5;
const DRAFT_MS = 8; // a draft that takes longer misses its frame, and the view is painted twice
const EASY_DRAFT_MS = 2;
/** A draft's side in pixels. Each has about 0.4 of the pixels of the one before. */
const DRAFT_SIDES = [97, 65, 41, 25];
/** The exact image waits for the reader's hand to pause, and longer where changes are drawn slowly. */
const [SHORTEST_REST_MS, LONGEST_REST_MS] = [90, 300];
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
function advance<Result>(job: Generator<void, Result>, milliseconds: number): IteratorResult<void, Result> {
  const deadline = performance.now() + milliseconds;
  for (;;) {
    const progress = job.next();
    if (progress.done || performance.now() > deadline) return progress;
  }
}

const turns = new MessageChannel();
const breathing: (() => void)[] = [];
turns.port1.onmessage = () => breathing.shift()?.();

/** A turn of the event loop, without the delay that browsers add to chained timers. */
function breathe(): Promise<void> {
  turns.port2.postMessage(0);
  return new Promise((resolve) => breathing.push(resolve));
}

/** Runs a job in slices, and gives it up as soon as it is no longer `wanted`. */
async function complete<Result>(
  job: Generator<void, Result>,
  wanted: () => boolean,
): Promise<Result | undefined> {
  while (wanted()) {
    const progress = advance(job, SLICE_MS);
    if (progress.done) return progress.value;
    await breathe();
  }
}

/** The exact image, for an export. There is none if the export is cancelled. */
export async function exactImage(
  field: Field,
  projection: Projection,
  width: number,
  signal?: AbortSignal,
): Promise<HTMLCanvasElement | undefined> {
  const image = await complete(shaded(field, projection, width), () => !signal?.aborted);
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
  #askedAt = Number.NEGATIVE_INFINITY;
  #restMs = SHORTEST_REST_MS;
  /** Which of `DRAFT_SIDES` is next. A slow draft makes the next one coarser, and a quick one finer. */
  #coarseness = 0;
  #drawn: Projection | undefined;
  #texture: { field: Field; texels?: Uint32Array } | undefined;

  constructor(readonly onImproved: () => void) {}

  /** The best image so far, if there is any for this projection. */
  image(field: Field, projection: Projection, width: number): HTMLCanvasElement | undefined {
    const asked = this.#asked;
    if (asked?.field !== field || asked.projection !== projection || asked.width !== width) {
      const next = { field, projection, width };
      this.#asked = next;
      this.#keepPace();
      this.drafted = this.#draft(next);
      this.finished = this.drafted.then(() => this.#refine(next));
    }
    return this.#drawn === projection ? this.#canvas : undefined;
  }

  stop(): void {
    this.#asked = this.#texture = this.#drawn = undefined;
  }

  /** A pause is a gap twice as long as the last one between two requests of a drag. */
  #keepPace(): void {
    const now = performance.now();
    const gap = now - this.#askedAt;
    this.#askedAt = now;
    this.#restMs =
      gap < LONGEST_REST_MS ? clamp(2 * gap, SHORTEST_REST_MS, LONGEST_REST_MS) : SHORTEST_REST_MS;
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
    const [started, finest] = [performance.now(), DRAFT_SIDES[this.#coarseness]];
    const draft = shaded(
      field,
      projection,
      Math.round(clamp(Math.sqrt(3e5 / field.everyone.ids.length), 17, finest)),
    );
    const progress = advance(draft, DRAFT_MS);
    const effort = (performance.now() - started) / EASY_DRAFT_MS;
    // A finer draft must be well within the time, or the two sizes would take turns.
    const step = Number(effort > 1) - Number(effort < 0.3);
    this.#coarseness = clamp(this.#coarseness + step, 0, DRAFT_SIDES.length - 1);
    if (progress.done) this.#show(progress.value, projection);
    else await breathe().then(() => this.#improve(draft, asked));
  }

  async #refine(asked: Asked): Promise<void> {
    const { field, projection, width } = asked;
    if (this.#asked !== asked) return;
    if (projection.kind === "globe" && this.#texture?.field !== field) this.#bake(field);
    await new Promise((resolve) => setTimeout(resolve, this.#restMs));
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
    await new Promise((resolve) => setTimeout(resolve, this.#restMs));
    texture.texels = await complete(bake(field), () => this.#texture === texture);
  }
}
