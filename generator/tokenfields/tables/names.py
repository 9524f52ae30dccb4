"""These are the names that people give to columns, JSON keys and arrays."""

import re

#: In order of preference, where a table has several.
LABEL = (
    *("label", "labels", "token", "tokens", "token_str", "token_text", "token_string", "word", "words"),
    *("piece", "pieces", "text", "vocab", "vocabulary", "itos", "name", "names", "symbol", "char", "chars"),
)
BIAS = ("bias", "biases", "logit_bias", "lm_head_bias", "head_bias", "output_bias", "decoder_bias", "b_u")
#: Further names of the bias, for a key but not for a column.
BIAS_KEYS = ("b", "unembed_bias", "final_logits_bias", "decoder_ff_logit_out_b")
_FINAL_NORMS = (
    *("ln", "ln_f", "ln_final", "ln_out", "norm", "norm_f", "output_norm", "layer_norm", "layernorm"),
    *("final_ln", "final_norm", "final_layer_norm", "final_layernorm"),
)
GAIN = (
    *("gain", "gains", "gamma", "γ", "g"),
    *(f"{norm}_{part}" for norm in _FINAL_NORMS for part in ("weight", "w", "g", "gain", "gamma", "scale")),
)
NORM_BIAS = tuple(f"{norm}_{part}" for norm in _FINAL_NORMS for part in ("bias", "b", "beta", "offset"))
#: An output matrix, which is preferred to any other `MATRIX` beside it.
HEAD = (
    *("lm_head", "lm_head_weight", "head", "head_weight", "output_weight", "embed_out_weight"),
    *("unembed", "unembed_weight", "unembedding", "w_u"),
)
MATRIX = (
    *("rows", "row", "points", "point", "weight", "weights", "w", "matrix", "vectors", "vector", "vec"),
    *("embeddings", "embedding", "coordinates", "coords", "xyz", "values", "data"),
)
STATES = ("states", "hidden", "hidden_state", "hidden_states", "last_hidden_state")
TOKEN_ID = ("id", "ids", "token_id", "token_ids", "tokenid")
INDEX = ("", "index", "idx", "unnamed_0", "unnamed_0_1", "level_0", "no", "nr", "row", *TOKEN_ID)
#: Figures about a token that are not its coordinates.
STATISTIC = (
    *("scale", "naive_norm", "norm", "area", "kept_area", "mass", "reachable", "pruned"),
    *("count", "counts", "freq", "frequency", "rank", "prob", "probability", "cluster", "group"),
)
AXES = ("x", "y", "z", "w")
#: The exported token table. A `bias` column follows `z` when the vocabulary has one.
EXPORT_COLUMNS = (
    *("id", "label", "x", "y", "z"),
    *("scale", "naive_norm", "area", "kept_area", "mass", "reachable", "pruned"),
)

_KNOWN = frozenset((*LABEL, *BIAS, *INDEX, *STATISTIC, *AXES)) - {""}


def normal(name: str) -> str:
    """Normalise a name, so that "Token ID" is token_id and "lm_head.bias" is lm_head_bias."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def key(name: str) -> str:
    """Normalise a name, and drop the module path that a state dict puts first."""
    # These names mean the same under any path, unless it leads into a numbered layer.
    name = re.sub(
        r"^(?:[^\W\d]\w*[./])+(?=(?:W_U|b_U|lm_head|ln_f|ln_final|norm_f|final_\w+|project_out)\b)", "", name
    )
    return re.sub(
        r"^(?:(?:module|orig_mod|model|transformer|gpt_neox|unembed(?=_[wb]_u$))_)+", "", normal(name)
    )


def numbered(name: str) -> tuple[str, int] | None:
    """Return the stem and the number of a normalised name such as w0, dim_2 or 3."""
    match = re.fullmatch(r"([^0-9]*?)_?([0-9]{1,6})", name)
    return (match[1], int(match[2])) if match else None


def is_known(name: str) -> bool:
    """Tell whether a header cell is one of the names above, or a stem with a number."""
    plain = normal(name)
    parts = numbered(plain)
    return plain in _KNOWN or (parts is not None and parts[0].isalpha())
