"""Decide which entries of a JSON object or an .npz archive hold the rows, labels, bias and gain."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from tokenfields.errors import TokenfieldsError
from tokenfields.tables import names
from tokenfields.tables.table import Intake
from tokenfields.text import excerpt

#: A matrix has rows, strings and numbers are flat lists, and objects are pickled.
Form = Literal["matrix", "strings", "numbers", "objects", "other"]
Shapes = Mapping[str, tuple[int, ...]]

# Whatever belongs to the head or the final norm, scales the logits or the weights, or renumbers the tokens.
_OF_THE_HEAD = (
    r"(?:lm_head|unembed|embed_out|ln_f|ln_final|final_(?:layer_?)?norm|lora|project_out)_(?!eps)"
    r"|(?:final_)?logits?_(?:scal|mult|soft)|(?:softcap|weight_scale|scale_inv|zero_point|qzeros)"
    r"|(?:d2t|t2d|id_map)$"
)
# A bias or a norm by another name, if it is as long as a side of the matrix. Not in a layer or an embedding.
_LIKE_A_PART = r"(?!.*(?:[0-9]_|emb)).*(?:bias(?:es)?|gain|gamma|_b|(?:norm|ln)_(?:weight|w|g|scale|beta))$"


class Keys(NamedTuple):
    rows: str
    labels: str | None
    bias: str | None
    gain: str | None
    norm_bias: str | None


def choose_keys(forms: Mapping[str, Form], shapes: Shapes, intake: Intake) -> Keys:
    """Choose by name, or by form where only one entry has it."""
    gain, norm_bias = _norm_keys(shapes)
    biases = _named(forms, (*names.BIAS, *names.BIAS_KEYS))
    matrices = [name for name, form in forms.items() if form == "matrix"]
    matrices = [name for name in matrices if name not in (*biases, gain, norm_bias)]
    head = _named(matrices, names.HEAD)
    known = (*names.HEAD, *names.MATRIX)
    rows = _one(head or _named(matrices, known) or matrices or _named(forms, known), "rows")
    if rows is None:
        raise TokenfieldsError(
            f"Found no matrix among the keys ({_list(list(forms)) or 'there are none'}). "
            "Store one row of 3 or 4 numbers per token under the key rows."
        )
    module = rows.removesuffix("weight") if rows.endswith(".weight") else None
    bias = _one([name for name in forms if name in biases or (module and name == f"{module}bias")], "bias")
    strings = [name for name, form in forms.items() if form == "strings"]
    titled = [name for name in _named(forms, names.LABEL) if name != rows and forms[name] != "other"]
    labels = _one([name for name in titled if name in strings] or titled or strings, "labels")
    for name, form in forms.items():
        if name.startswith("arr_") and name != rows and form in ("numbers", "objects"):
            raise TokenfieldsError(
                f"The array {excerpt(name)} has no name, so it may be a bias, a gain or labels. "
                "Name the arrays: numpy.savez(path, rows=…, labels=…, bias=…, gain=…)."
            )
    if len(matrices) > 1:
        intake.understood.append(f"rows from key {excerpt(rows)}")
    keys = Keys(rows, labels, bias, gain, norm_bias)
    unread = {name: shape for name, shape in shapes.items() if name not in keys}
    _account_for(keys, unread, intake, module, shapes[rows])
    return keys


def column_keys(shapes: Shapes) -> list[str]:
    """Find the columns, where each has a key of its own."""
    norm = _norm_keys(shapes)
    return [name for name, shape in shapes.items() if shape and name not in norm]


def keys_beside_columns(shapes: Shapes, intake: Intake) -> tuple[str | None, str | None]:
    """Find the keys of the gain and of the norm's bias, among those that `column_keys` leaves."""
    norm = _norm_keys(shapes)
    unread = {name: shape for name, shape in shapes.items() if not shape and name not in norm}
    _account_for(Keys("", None, None, *norm), unread, intake)
    return norm


def has_a_column_per_token(keys: Keys, shapes: Shapes, intake: Intake) -> bool:
    """TransformerLens's W_U is (d_model, d_vocab), but people also save it with a row per token."""
    if names.key(keys.rows) != "w_u" or len(shapes[keys.rows]) != 2:
        return False
    height, width = shapes[keys.rows]
    # Each array beside the matrix tells how long one of its sides is.
    as_rows = zip(keys[1:], (height, height, width, width), strict=True)
    votes = [max(shapes[key], default=0) != size for key, size in as_rows if key is not None]
    if votes and height != width:
        turned = votes[0]
    elif width > max(height, 4) or height > max(4, 2 * width - 1) or width <= 4 < height:
        turned = width > height
    else:
        raise TokenfieldsError(
            f"{excerpt(keys.rows)} is {height:,} × {width:,}, and nothing shows which side is the tokens. "
            "If it has a column per token, as in TransformerLens, save its transpose under the key lm_head. "
            "If it has a row per token, rename it lm_head."
        )
    if turned:
        intake.note(f"{excerpt(keys.rows)} read with a column per token, as in TransformerLens")
    elif not votes and width > 4:
        intake.note(f"{excerpt(keys.rows)} read with a row per token, unlike TransformerLens's, by its shape")
    return turned


def _norm_keys(shapes: Shapes) -> tuple[str | None, str | None]:
    """Find the final norm's gain and bias. A beta is that bias only if it has one value per dimension."""
    gain = _one(_named(shapes, names.GAIN), "gain")
    widths = [shapes[gain]] if gain else [shape[1:] for shape in shapes.values()]
    betas = [name for name in _named(shapes, ("beta", "β")) if shapes[name] and shapes[name] in widths]
    return gain, _one(_named(shapes, names.NORM_BIAS) + betas, "norm_bias")


def _account_for(
    keys: Keys, unread: Shapes, intake: Intake, module: str | None = None, sides: tuple[int, ...] = ()
) -> None:
    """Put every key in the summary, and refuse one that is not read although it changes the logits."""
    for name, shape in unread.items():
        plain = names.key(name)
        if (
            re.match(_OF_THE_HEAD, plain)
            or (module and name.startswith(module))
            or (shape and math.prod(shape) in sides and re.match(_LIKE_A_PART, plain))
        ):
            raise TokenfieldsError(
                f"The key {excerpt(name)} seems to change the logits, and would not be read. If it is the "
                "head's bias, the final norm's gain or that norm's bias, name it bias, gain or norm_bias. "
                "Otherwise apply it to the rows and the bias yourself, if it bears on them, and remove it."
            )
    for role, key in (("labels", keys.labels), ("bias", keys.bias), ("gain", keys.gain)):
        if key is not None:
            intake.understood.append(f"{role} from key {excerpt(key)}")
    if keys.norm_bias is not None:
        intake.note(f"the norm's bias from key {excerpt(keys.norm_bias)} folded into the bias")
    intake.ignored += [f"key {excerpt(name)}" for name in unread]


def _named(keys: Collection[str], spellings: Sequence[str]) -> list[str]:
    return [name for name in keys if names.key(name) in spellings]


def _one(found: list[str], role: str) -> str | None:
    if len(found) > 1:
        raise TokenfieldsError(
            f"The keys {_list(found)} could each be the {role}. Keep one of them, and name it {role}."
        )
    return found[0] if found else None


def _list(keys: list[str]) -> str:
    return ", ".join(map(excerpt, keys[:8])) + ", …" * (len(keys) > 8)
