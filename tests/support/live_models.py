"""A tiny Llama that is written without torch, and driving a live model in the page."""

import json

import numpy as np

from tokenfields.geometry.toy import streams

WORDS = [" the", " cat", " dog", " sat"]
CONFIG = {
    "model_type": "llama",
    "vocab_size": 280,
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "eos_token_id": 256,
    "torch_dtype": "float32",
}
TEMPLATE = "<|im_start|>user\n{{ messages[0].content }}<|im_end|>\n<|im_start|>assistant{{ '\n' }}"


def tensors(seed=0, **changes):
    config = CONFIG | changes
    rows, width, inner = (config[key] for key in ("vocab_size", "hidden_size", "intermediate_size"))
    shapes = {"model.embed_tokens": (rows, width), "model.norm": (width,), "lm_head": (rows, width)}
    for layer in (f"model.layers.{number}." for number in range(config["num_hidden_layers"])):
        shapes |= {f"{layer}self_attn.{name}_proj": (width, width) for name in "qkvo"}
        shapes |= {f"{layer}{name}_layernorm": (width,) for name in ("input", "post_attention")}
        shapes |= {f"{layer}mlp.{name}_proj": (inner, width) for name in ("gate", "up")}
        shapes[f"{layer}mlp.down_proj"] = width, inner
    drawn = {
        name: streams.normal(seed, name, int(np.prod(shape))).reshape(shape) for name, shape in shapes.items()
    }
    found = {
        f"{name}.weight": (0.4 * values + (values.ndim == 1)).astype("<f4") for name, values in drawn.items()
    }
    # Only the words and plain letters are likely, so that what the model writes is text.
    found["lm_head.weight"][[*range(97), *range(123, 259), *range(271, rows)]] *= 0.1
    return found


def safetensors(arrays, dtypes=()):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, array in arrays.items():
        kind = (
            dict(dtypes).get(name) or {"<f4": "F32", "<f2": "F16", "<f8": "F64", "|i1": "I8"}[array.dtype.str]
        )
        header[name] = {
            "dtype": kind,
            "shape": array.shape,
            "data_offsets": [len(data), len(data) + array.nbytes],
        }
        data += array.tobytes()
    text = json.dumps(dict(sorted(header.items()))).encode()
    return len(text).to_bytes(8, "little") + text + data


def tokenizer():
    """Each byte's id is its value. Then come three special tokens, and the pieces of `WORDS`."""
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(256) if byte not in printable]
    pieces = [chr(byte if byte in printable else 256 + others.index(byte)) for byte in range(256)]
    specials, merges = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"], []
    for word in (each.replace(" ", "Ġ") for each in WORDS):
        merges += [[word[:end], word[end]] for end in range(1, len(word))]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    vocabulary = {piece: token for token, piece in enumerate([*pieces, *specials, *map("".join, merges)])}
    return {
        "added_tokens": [{"id": 256 + place, "content": each} | flags for place, each in enumerate(specials)],
        "normalizer": None,
        "post_processor": None,
        **dict.fromkeys(("pre_tokenizer", "decoder"), byte_level),
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    }


def save(folder, seed=0, sharded=False, **changes):
    folder.mkdir(parents=True, exist_ok=True)
    arrays = tensors(seed, **changes)
    files = {"config.json": CONFIG | changes, "tokenizer.json": tokenizer()}
    files["tokenizer_config.json"] = {"chat_template": TEMPLATE}
    homes = {
        name: f"model-{at % 3 + 1}-of-3.safetensors" if sharded else "model.safetensors"
        for at, name in enumerate(arrays)
    }
    if sharded:
        files["model.safetensors.index.json"] = {"weight_map": homes}
    for name, document in files.items():
        (folder / name).write_text(json.dumps(document))
    for file in set(homes.values()):
        (folder / file).write_bytes(
            safetensors({name: arrays[name] for name in arrays if homes[name] == file})
        )
    return folder


def open_files(tab, folder):
    """Call `openModel` with a folder's files, as a script would."""
    tab.page.evaluate("""() => document.querySelector("#given") ?? document.body.append(
        Object.assign(document.createElement("input"),
            { id: "given", type: "file", multiple: true, hidden: true }))""")
    tab.page.set_input_files("#given", sorted(each for each in folder.iterdir() if each.is_file()))
    tab.page.evaluate("tokenfields.openModel(document.querySelector('#given').files)")
    return tab.settle()


def positions(tab):
    return json.loads(
        tab.page.evaluate("tokenfields.report().then((report) => JSON.stringify(report.positions))")
    )
