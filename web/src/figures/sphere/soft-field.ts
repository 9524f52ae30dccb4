import type { App } from "../../app";
import { Field } from "../../shading/field";
import { remembered } from "../figure";

const sharedField = remembered((...values: ConstructorParameters<typeof Field>) => new Field(...values));

/** The soft field to shade by, unless the shading is hard. Its token is the selected one, or the probe's. */
export function softField({ config, scene, store }: App): Field | undefined {
  const [tokens, fields, { shade, beta, token }] = [scene.get("tokens"), scene.get("fields"), store.settings];
  if (shade === "argmax" || !tokens || !fields) return undefined;
  const selected = token >= 0 && token < tokens.scale.length ? token : (scene.get("probe")?.winner ?? 0);
  return sharedField(config, tokens, fields, beta, shade, shade === "token" ? selected : -1);
}
