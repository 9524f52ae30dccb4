"""Find the head among a checkpoint's tensors, and read it."""

import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.head.head import Head
from tokenfields.head.stored import Stored, widen
from tokenfields.models.sources.adapters import check_adapter
from tokenfields.models.sources.config import CONFIG_FILE, ModelConfig
from tokenfields.models.sources.files import ModelFiles
from tokenfields.models.sources.layout import Layout, find_layout, lone_matrix_layout, refuse_unknown
from tokenfields.models.sources.weights import Weights
from tokenfields.tables import Table

_NAMES = r"d2t|t2d|draft_id_to_target_id|hot_token_ids?|(token|vocab)(_ids?)?_map(ping)?|id_map"
_TENSOR = re.compile(rf"(.*\.)?({_NAMES})")
_FILE = re.compile(rf"({_NAMES}|freq_\d+)\.(pt|pth|bin|npy|json|safetensors)")
_SIZES = ("draft_vocab_size", "truncated_vocab_size")


class Checkpoint:
    """A model's files, of which only the configuration and the list of tensors have been read.

    `only` names a file of tensors that stands by itself, whatever lies beside it.

    Attributes:
        config: None for such a file, and for a folder that has none.
        layout: the head's tensors and constants: the architecture's own, overridden by `by_hand`.
        notes: what was odd about the files, and what was done about it.
    """

    def __init__(self, files: ModelFiles, by_hand: Layout, only: str | None = None) -> None:
        self.files, values = files, None if only else files.json(CONFIG_FILE)
        self.config = None if values is None else ModelConfig(values)
        if not only:
            refuse_unknown(files.name, self.config, by_hand)
        self.weights = Weights(files, only)
        self.notes = self.weights.notes
        # The user may name a tensor as it is stored.
        plain = {field: self.weights.plain(name) for field, name in by_hand.tensors().items()}
        self.by_hand = replace(by_hand, **plain)  # type: ignore[arg-type]  # these fields are all texts
        if only:
            self.layout = lone_matrix_layout(self.weights, self.by_hand)
            return
        self.layout = find_layout(self.config, self.weights, self.by_hand)
        self.notes += check_adapter(files, self.layout.tensors().values())
        if not files.is_listed():
            self.notes.append(
                "The Hub gave no list of the model's files, so only the usual ones were looked for."
            )

    def read_head(self) -> Head:
        layout = self.layout
        names = layout.gain_tensor, layout.norm_bias_tensor, layout.head_bias_tensor, layout.projection_tensor
        weight = self._tensor(layout.head_tensor or "")
        head = _assemble(
            weight, layout, *(None if name is None else widen(self._tensor(name)) for name in names)
        )
        if mapped := id_map(self.weights, self.config, head.rows):
            self.notes.append(
                f"The head's rows are not token ids: {mapped} shows a map, which was not applied."
            )
        return head

    def _tensor(self, name: str) -> Stored:
        if name not in self.weights.weight_map:
            close = get_close_matches(name, list(self.weights.weight_map), 3, 0.3)
            hint = f" The nearest names are {', '.join(close)}." if close else ""
            raise TokenfieldsError(f"{self.files.name} has no tensor named {name}.{hint}")
        return self.weights.tensor(name)


def matrix_head(matrix: Table, by_hand: Layout, name: str | Path) -> Head:
    """Take a table's rows as the head behind a LayerNorm, unless the user names the other norm."""
    for field in by_hand.tensors():
        refusal = "{option} names a tensor of a checkpoint, and {name} is a bare matrix."
        raise TokenfieldsError(Message(refusal, option=Option(field), name=name))
    rows = matrix.rows if matrix.rows.dtype.kind == "f" else matrix.rows.astype(np.float64)
    return _assemble(np.asarray(rows), by_hand, matrix.gain, None, matrix.bias, None)


def _assemble(
    weight: Stored,
    layout: Layout,
    gain: Floats | None,
    norm_bias: Floats | None,
    head_bias: Floats | None,
    projection: Floats | None,
) -> Head:
    return Head(
        weight=weight,
        norm=layout.norm or "layernorm",
        gain=None if gain is None else gain + (layout.gain_offset or 0.0),
        norm_bias=norm_bias,
        head_bias=head_bias,
        projection=projection,
        epsilon=layout.epsilon or 0.0,
        logit_scale=1.0 if layout.logit_scale is None else layout.logit_scale,
        softcap=layout.softcap,
    )


def id_map(weights: Weights, config: ModelConfig | None, rows: int) -> str | None:
    """Name what maps the rows to other token ids, as in a draft head for speculative decoding, if any."""
    if tensors := sorted(filter(_TENSOR.fullmatch, weights.weight_map)):
        return f"the tensor {tensors[0]}"
    if config is None:
        return None
    if files := list(filter(_FILE.fullmatch, weights.files.names())):
        return f"the file {files[0]}"
    values = config.text.values
    cut = [key for key in _SIZES if values.get(key) == rows != values.get("vocab_size")]
    return f"{cut[0]} in {CONFIG_FILE}" if cut else None
