"""Tensors that lie beside the head and the final norm. Each is applied, refused or named in a note."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.models.sources.families import FAMILIES, Family, spellings
from tokenfields.models.sources.weights import Weights

#: What a head and a final norm's gain are usually called, for a checkpoint of no known architecture.
HEADS = spellings("lm_head.weight", "embed_out.weight", "output.weight", "head.weight")
_GAINS = spellings(*(name for family in FAMILIES.values() for name in family.gain))
_EMBEDDINGS = spellings(*(name for family in FAMILIES.values() for name in family.embedding))
#: The last word of a bias's name, by that of its weight.
_BIASES = {"weight": "bias", "gamma": "beta", "scale": "bias", "w": "b", "g": "b", "W_U": "b_U"}
#: The parts of a matrix that GPTQ, AWQ, MLX, bitsandbytes, FP8 and their like store in place of its values.
_QUANTISED = re.compile(
    r"q_?(weight|zeros|scale)|scales$|biases$|zeros$|g_idx|SCB|W_q|trellis|codebooks|(input|output)_scale"
    r"|weight[._](scale|packed|zero|global|absmax|quant|format|blocks|shape|_data|_scale)"
)


def _beside(weights: Weights, names: Iterable[str]) -> list[tuple[str, str]]:
    """List each tensor in the same module as one of these, with the part of its name after the module's."""
    modules = tuple({name.rpartition(".")[0] + "." for name in names if "." in name})
    return [
        (name, name.removeprefix(next(filter(name.startswith, modules))))
        for name in weights.weight_map
        if name.startswith(modules) and not name.endswith("_extra_state")
    ]


def refuse_quantised(weights: Weights, names: Iterable[str]) -> None:
    """Stop if a matrix with one of these names is stored in quantised parts."""
    if parts := sorted(name for name, rest in _beside(weights, names) if _QUANTISED.match(rest)):
        raise TokenfieldsError(
            f"The head is quantised: the checkpoint has {', '.join(parts)}. Quantised tensors are not "
            "supported: use a checkpoint whose head is in bfloat16, float16, float32 or float64."
        )


def refuse_wrapped(weights: Weights, heads: Sequence[str]) -> None:
    """Stop if the head's module holds something other than a bias, so the embedding cannot stand for it."""
    others = [name for name, rest in _beside(weights, heads) if rest != "bias" and name not in heads]
    # Some architectures keep a dense layer and the final norm in a module that is called lm_head.
    if others := [name for name in others if not re.search(r"\.(dense|layer_norm|norm|decoder)\.\w+$", name)]:
        raise TokenfieldsError(
            f"The checkpoint has {', '.join(sorted(others)[:4])} in place of a plain head. Save the "
            "model with any adapter merged and its head as one matrix."
        )


def _bias_of(name: str) -> str:
    module, dot, word = name.rpartition(".")
    return module + dot + _BIASES[word] if word in _BIASES else ""


class Neighbours:
    """`named` maps fields of `Layout` to the tensors chosen so far, and `by_hand` lists the user's fields."""

    def __init__(
        self, weights: Weights, family: Family | None, named: Mapping[str, str], by_hand: Collection[str]
    ) -> None:
        self._weights, self._family, self._by_hand = weights, family, by_hand
        self._named = dict(named)

    def settle(self) -> Mapping[str, str]:
        """Return `named`, with the tensors added that must be applied too."""
        weights, family, head = self._weights, self._family, self._named["head_tensor"]
        heads = HEADS if family is None else [*spellings(*family.head), "lm_head.weight"]
        # An embedding stands for the head, so what lies in the head's own module bears on it.
        stands_in = head not in heads and (head in _EMBEDDINGS or bool(re.search("emb|wte", head)))
        refuse_quantised(weights, [head, *heads] if stands_in else [head])
        if not all(name in weights.weight_map for name in self._named.values()):
            return self._named  # reading the head says which is missing
        if stands_in and (own := weights.find(heads)):
            self._note_unread(own, "head_tensor")
        elif stands_in:
            refuse_wrapped(weights, heads)
        self._find_gain()
        if gain := self._named.get("gain_tensor"):
            self._apply("norm_bias_tensor", [_bias_of(gain)])
        beside = [head, *heads] if stands_in or head in heads else [head]
        self._apply("head_bias_tensor", [*map(_bias_of, beside), "final_logits_bias"])
        for field in ("head_tensor", "gain_tensor", "projection_tensor"):
            self._account_for_the_rest(field)
        return self._named

    def _find_gain(self) -> None:
        if "gain_tensor" in self._named:
            return
        if self._family is not None:
            self._apply("gain_tensor", spellings("model.norm.weight"))
        elif gain := self._weights.find(_GAINS):
            self._note_unread(gain, "gain_tensor")

    def _apply(self, field: str, names: Sequence[str]) -> None:
        own = spellings(*self._family.head_bias) if self._family else []
        for name in dict.fromkeys(names):
            if name not in self._weights.weight_map or name in self._named.values():
                continue
            if field not in self._named:
                self._named[field] = name
                if name != "final_logits_bias":  # a whole encoder-decoder always adds it
                    note = "{name} is in the checkpoint and was applied, as if by {option}."
                    self._weights.notes.append(Message(note, name=name, option=Option(field, name)))
            elif field in self._by_hand or name not in own:  # one bias may be saved under two names
                self._note_unread(name, field)

    def _account_for_the_rest(self, field: str) -> None:
        if (chosen := self._named.get(field)) is None:
            return
        for name, _ in _beside(self._weights, [chosen]):
            if name in self._named.values() or (name == _bias_of(chosen) and field != "projection_tensor"):
                continue
            if field in self._by_hand and "lora" not in name:
                self._weights.notes.append(f"{name} lies beside {chosen} and was not read.")
                return
            self._refuse(name, chosen)

    def _note_unread(self, name: str, field: str) -> None:
        note = "{name} is in the checkpoint and was not read. If the model uses it, pass {advice}."
        self._weights.notes.append(Message(note, name=name, advice=Option(field, name)))

    def _refuse(self, name: str, chosen: str) -> None:
        raise TokenfieldsError(
            f"The checkpoint has {name} beside {chosen}. What it does to the logits is not known, "
            "so the head cannot be read for certain."
        )
