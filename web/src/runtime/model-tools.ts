/** What a live model needs of JavaScript. `transformer/host.py` is the other side. */

import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import kernel from "product.wasm";

export async function modelTools(memory: WebAssembly.Memory) {
  const { instance } = await WebAssembly.instantiate(kernel, { python: { memory } });
  return {
    product: instance.exports.product,
    render: (template: string, variables: string) => new Template(template).render(JSON.parse(variables)),
    tokenizer(definition: string, config: string) {
      const parts = JSON.parse(definition);
      const tokenizer = new Tokenizer(parts, JSON.parse(config));
      const isByteLevel = JSON.stringify([parts.decoder, parts.pre_tokenizer]).includes("ByteLevel");
      return {
        encode: (text: string, add_special_tokens: boolean) =>
          JSON.stringify(tokenizer.encode(text, { add_special_tokens }).ids),
        describe: () =>
          JSON.stringify([
            tokenizer.model?.vocab,
            [...tokenizer.get_added_tokens_decoder().keys()],
            isByteLevel,
          ]),
      };
    },
  };
}
