import {
  box,
  HATCH_SPACING,
  hatching,
  type Painter,
  type Pen,
  type Shape,
  type Style,
  type TextStyle,
  together,
} from "./painter";

const patterns = new Map<string, CanvasPattern | null>();
const widths = new Map<string, number>();

/** Strokes as it goes. Software rendering is slow on one long path whose line is over a pixel wide. */
function inBatches(context: CanvasRenderingContext2D): Pen {
  let pieces = 0;
  return {
    moveTo(x, y) {
      if (pieces++ > 3) {
        context.stroke();
        context.beginPath();
      }
      context.moveTo(x, y);
    },
    lineTo: (x, y) => context.lineTo(x, y),
    closePath: () => context.closePath(),
    arc: (...values) => context.arc(...values),
  };
}

export class CanvasPainter implements Painter {
  readonly #context: CanvasRenderingContext2D;
  #font = "";

  /** Sizes and clears the canvas. */
  constructor(
    canvas: HTMLCanvasElement,
    readonly width: number,
    readonly height: number,
    readonly density: number,
    readonly family: string,
  ) {
    const [across, down] = [Math.round(width * density), Math.round(height * density)];
    if (canvas.width !== across || canvas.height !== down)
      Object.assign(canvas, { width: across, height: down });
    const context = canvas.getContext("2d");
    if (!context) throw new Error("This browser cannot draw on a canvas.");
    this.#context = context;
    context.resetTransform();
    context.clearRect(0, 0, across, down);
    context.scale(across / width, down / height);
    context.textBaseline = "middle";
    context.lineJoin = "round";
  }

  draw(shape: Shape, style: Style): void {
    const context = this.#context;
    context.beginPath();
    context.globalAlpha = style.alpha ?? 1;
    if (style.stroke) this.#stroke(style.stroke, style.width ?? 1);
    if (style.dash) context.setLineDash(style.dash);
    shape(!style.fill && (style.width ?? 1) * this.density > 1 ? inBatches(context) : context);
    if (style.fill) {
      context.fillStyle = style.fill;
      context.fill(style.holes ? "evenodd" : "nonzero");
    }
    if (style.stroke) context.stroke();
    if (style.dash) context.setLineDash([]);
  }

  speck(x: number, y: number, radius: number, fill: string, alpha = 1): void {
    this.#context.globalAlpha = alpha;
    this.#context.fillStyle = fill;
    this.#context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  }

  text(text: string, x: number, y: number, style: TextStyle): void {
    const context = this.#context;
    this.#setFont(style.size, style.bold);
    context.globalAlpha = 1;
    context.textAlign = style.align ?? "left";
    context.fillStyle = style.fill;
    if (style.upright) {
      context.save();
      context.transform(0, -1, 1, 0, x - y, x + y);
    }
    if (style.halo) this.#stroke(style.halo, 3).strokeText(text, x, y);
    context.fillText(text, x, y);
    if (style.upright) context.restore();
  }

  measure(text: string, size: number): number {
    let width = widths.get(text);
    if (width === undefined) {
      if (widths.size > 20_000) widths.clear();
      this.#setFont(12, false);
      width = this.#context.measureText(text).width / 12;
      widths.set(text, width);
    }
    return width * size;
  }

  image(image: HTMLCanvasElement, x: number, y: number, side: number): void {
    this.#context.globalAlpha = 1;
    this.#context.drawImage(image, x, y, side, side);
  }

  gradient(shape: Shape, x: number, y: number, radius: number, stops: [number, string][]): void {
    const context = this.#context;
    const gradient = context.createRadialGradient(x, y, 0, x, y, radius);
    for (const stop of stops) gradient.addColorStop(...stop);
    Object.assign(context, { fillStyle: gradient, globalAlpha: 1 });
    context.beginPath();
    shape(context);
    context.fill();
  }

  hatch(shapes: Shape[], colour: string): void {
    const pattern = this.#pattern(colour);
    if (!pattern) return;
    // The tile's pixels are the canvas's own, so smoothing would only take time.
    Object.assign(this.#context, { fillStyle: pattern, globalAlpha: 1, imageSmoothingEnabled: false });
    for (const shape of shapes) {
      this.#context.beginPath();
      shape(this.#context);
      this.#context.fill("evenodd");
    }
    this.#context.imageSmoothingEnabled = true;
  }

  #pattern(colour: string): CanvasPattern | null {
    const name = `${colour} ${this.density}`;
    const known = patterns.get(name);
    if (known) return known;
    const side = Math.round(HATCH_SPACING * this.density);
    const tile = new CanvasPainter(document.createElement("canvas"), side, side, 1, this.family);
    tile.draw(hatching(side), { stroke: colour, width: 0.7 * this.density });
    const pattern = this.#context.createPattern(tile.#context.canvas, "repeat");
    pattern?.setTransform(new DOMMatrix().scale(1 / this.density));
    patterns.set(name, pattern);
    return pattern;
  }

  /** Erases afterwards, because a round clip makes software rendering five to ten times slower. */
  within(shape: Shape, paint: () => void): void {
    paint();
    this.#context.globalCompositeOperation = "destination-out";
    this.draw(together([box(0, 0, this.width, this.height), shape]), { fill: "#000", holes: true });
    this.#context.globalCompositeOperation = "source-over";
  }

  #stroke(colour: string, width: number): CanvasRenderingContext2D {
    const context = this.#context;
    context.strokeStyle = colour;
    context.lineWidth = width;
    return context;
  }

  #setFont(size: number, bold: boolean | undefined): void {
    const font = `${bold ? 650 : 400} ${size}px ${this.family}`;
    if (font !== this.#font) this.#context.font = font;
    this.#font = font;
  }
}
