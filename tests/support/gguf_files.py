"""Write a transformers model as a GGUF file, by the format's specification and the `gguf` package."""

import json

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf import TokenType


def write_gguf(path, model, tokenizer, body="F32", head=None, pre="default", extra=lambda writer: None):
    """Convert a Llama, Qwen 2 or Qwen 3 model. `body` and `head` are the types of its matrices."""
    config, kind = model.config, model.config.model_type
    writer = gguf.GGUFWriter(path, kind)
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    writer.add_name("a converted model")
    writer.add_license("apache-2.0")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(width)
    writer.add_value_length(width)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_dimension_count(width)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    _add_tokenizer(writer, tokenizer, config.vocab_size, pre)
    architecture = next(each for each, name in gguf.MODEL_ARCH_NAMES.items() if name == kind)
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, tensor in model.named_parameters():
        values = tensor.detach().float().numpy()
        if kind == "llama" and ("q_proj" in name or "k_proj" in name):
            # llama.cpp rotates neighbouring coordinates, and transformers the two halves of a head.
            values = values.reshape(-1, 2, width // 2, *values.shape[1:]).swapaxes(1, 2).reshape(values.shape)
        is_head = tensor is model.get_output_embeddings().weight
        stored = Kind["F32" if values.ndim == 1 else (head or body) if is_head else body]
        own = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(own, gguf.quantize(np.ascontiguousarray(values), stored), raw_dtype=stored)
    extra(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_tokenizer(writer, tokenizer, rows, pre):
    described = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    pieces = {token: piece for piece, token in tokenizer.get_vocab().items()}
    added, is_sentencepiece = tokenizer.added_tokens_decoder, described["byte_fallback"]

    def kind_of(token):
        if token not in pieces:
            return TokenType.UNUSED
        if is_sentencepiece and token == tokenizer.unk_token_id:
            return TokenType.UNKNOWN
        if is_sentencepiece and pieces[token].startswith("<0x"):
            return TokenType.BYTE
        if token in added:
            return TokenType.CONTROL if added[token].special else TokenType.USER_DEFINED
        return TokenType.NORMAL

    writer.add_tokenizer_model("llama" if is_sentencepiece else "gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list([pieces.get(token, f"[PAD{token}]") for token in range(rows)])
    writer.add_token_types(list(map(kind_of, range(rows))))
    if is_sentencepiece:
        writer.add_token_scores([-float(token) for token in range(rows)])
    else:
        writer.add_token_merges([" ".join(pair) for pair in described["merges"]])
    for role in ("bos", "eos", "unk", "pad"):
        if (token := getattr(tokenizer, f"{role}_token_id")) is not None:
            getattr(writer, f"add_{role}_token_id")(token)
    writer.add_add_bos_token(bool(tokenizer("")["input_ids"]))
    if tokenizer.chat_template:
        writer.add_chat_template(tokenizer.chat_template)
