"""Work out which tensors make up a checkpoint's head, from its configuration or from the user's word."""

import math
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from typing import Any

from tokenfields.errors import Message, Option, TokenfieldsError
from tokenfields.head.head import Norm
from tokenfields.models.sources.config import ModelConfig
from tokenfields.models.sources.families import FAMILIES, MISFITS, Family, spellings
from tokenfields.models.sources.neighbours import HEADS, Neighbours, refuse_quantised, refuse_wrapped
from tokenfields.models.sources.weights import Weights


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Tensor names and constants of a head. What is given by hand overrides the architecture's own."""

    head_tensor: str | None = None
    gain_tensor: str | None = None
    norm_bias_tensor: str | None = None
    head_bias_tensor: str | None = None
    projection_tensor: str | None = None
    norm: Norm | None = None
    gain_offset: float | None = None
    epsilon: float | None = None
    logit_scale: float | None = None
    softcap: float | None = None

    def given(self) -> dict[str, Any]:
        """Return the fields that are set."""
        values = {field.name: getattr(self, field.name) for field in fields(Layout)}
        return {name: value for name, value in values.items() if value is not None}

    def tensors(self) -> dict[str, str]:
        """Return the fields that are set and name a tensor."""
        return {name: value for name, value in self.given().items() if name.endswith("_tensor")}


def refuse_unknown(name: str, config: ModelConfig | None, by_hand: Layout) -> None:
    """Refuse an unknown architecture that is not described by hand, before any weights are downloaded."""
    if config is not None and config.model_type in FAMILIES:
        _family(config)
        return
    if by_hand.head_tensor is not None and by_hand.norm is not None:
        return
    cause = "has no config.json"
    if config is not None:
        kind = config.model_type
        if kind in MISFITS:
            raise TokenfieldsError(f"{name} is a {kind} model, which cannot be folded: {MISFITS[kind]}.")
        close = get_close_matches(kind, FAMILIES, 3, 0.7)
        cause = f"has the unknown architecture {kind!r}"
        if close:
            cause += f" (the nearest of the {len(FAMILIES)} known: {', '.join(close)})"
    raise TokenfieldsError(
        Message(
            "{name} {cause}. Name its parts by hand with {head_tensor} and {norm}, and as needed "
            "{gain_tensor}, {norm_bias_tensor}, {head_bias_tensor}, {gain_offset}, {epsilon}, "
            "{logit_scale} and {softcap}.",
            name=name,
            cause=cause,
        )
    )


def unchecked(by_hand: Layout) -> list[Message]:
    """Return the warning for a head described by hand that was not compared with the model's output."""
    given = by_hand.given()
    if not given:
        return []
    options = ", ".join(f"{{{name}}}" for name in given)
    return [
        Message(
            f"The head was described by hand ({options}) and was not checked against the model's own output. "
            "If the description is wrong, so is every result."
        )
    ]


def find_layout(config: ModelConfig | None, weights: Weights, by_hand: Layout) -> Layout:
    """Complete `by_hand` from the architecture, if it is known, and from what lies beside the parts."""
    if config is None or config.model_type not in FAMILIES:
        if config is not None and config.model_type in MISFITS:
            kind = config.model_type
            weights.notes.append(f"This head cannot give the logits of a {kind} model: {MISFITS[kind]}.")
        return _with_neighbours(by_hand, weights, by_hand, None)
    kind, (family, projection) = config.model_type, _family(config)
    tied, config = config.values.get("tie_word_embeddings"), config.text
    if tied is None:
        tied = config.values.get("tie_word_embeddings", family.tied)
    last = str(int(config.number(family.layers) or 1) - 1)

    def need(templates: tuple[str, ...], option: str) -> str | None:
        if not templates or getattr(by_hand, option) is not None:
            return None
        names = [name.replace("{last}", last) for name in templates]
        found = weights.find(spellings(*names))
        if found is None:
            raise TokenfieldsError(f"A {kind} model needs the tensor {names[0]}, which the checkpoint lacks.")
        return found

    layout = Layout(
        head_tensor=by_hand.head_tensor or _head_tensor(family, bool(tied), weights),
        gain_tensor=need(family.gain, "gain_tensor"),
        norm_bias_tensor=need(family.norm_bias, "norm_bias_tensor"),
        head_bias_tensor=need(family.head_bias, "head_bias_tensor"),
        projection_tensor=need(projection, "projection_tensor"),
        norm=family.norm,
        gain_offset=family.gain_offset,
        epsilon=config.number(family.epsilon),
        logit_scale=(config.number(family.multiplier) or 1.0) / (config.number(family.divisor) or 1.0),
        softcap=config.number(family.softcap),
    )
    layout = replace(layout, **by_hand.given())
    if by_hand.gain_offset is None:
        _refuse_shifted_gain(kind, layout, weights)
    return _with_neighbours(layout, weights, by_hand, family)


def lone_matrix_layout(weights: Weights, by_hand: Layout) -> Layout:
    """Take the one matrix of a lone `.safetensors` file as the head, unless the user names another."""
    if by_hand.head_tensor is not None:
        return _with_neighbours(by_hand, weights, by_hand, None)
    if len(weights.weight_map) != 1:
        refuse_quantised(weights, HEADS)
        raise TokenfieldsError(
            Message(
                "{file} holds {count} tensors. Give the checkpoint's folder, or name the head with "
                "{head_tensor} and its norm with {norm} and {gain_tensor}.",
                file=weights.entry,
                count=len(weights.weight_map),
            )
        )
    return replace(by_hand, head_tensor=next(iter(weights.weight_map)))


def _with_neighbours(layout: Layout, weights: Weights, by_hand: Layout, family: Family | None) -> Layout:
    found = Neighbours(weights, family, layout.tensors(), by_hand.given()).settle()
    return replace(
        layout,
        gain_tensor=found.get("gain_tensor"),
        norm_bias_tensor=found.get("norm_bias_tensor"),
        head_bias_tensor=found.get("head_bias_tensor"),
    )


def _family(config: ModelConfig) -> tuple[Family, tuple[str, ...]]:
    """Return a known architecture as its settings make it, and the names of any projection."""
    kind, own = config.model_type, config.text
    family = FAMILIES[kind].configured(own)
    if kind == "opt":
        return family, _opt_projection(own)
    if family.refusal is not None:
        keys = " and ".join(switch.key for switch in family.switches if switch.is_on(own))
        raise TokenfieldsError(
            f"With its setting of {keys}, this {kind} model cannot be folded: {family.refusal}."
        )
    used, stored = own.number(family.unpadded), own.positive("vocab_size", None)
    if family.unpadded and used and used < (stored or math.inf):
        raise TokenfieldsError(
            f"This {kind} model uses only the first {used:,.0f} rows of its stored head "
            f"({family.unpadded.keys[-1]} in config.json). Such a head is not supported."
        )
    return family, ()


def _refuse_shifted_gain(kind: str, layout: Layout, weights: Weights) -> None:
    """MLX adds the offset to these gains as it converts a model, and leaves config.json as it was."""
    if not (layout.gain_offset and kind.startswith("qwen")):
        return
    renamed = (layout.gain_tensor or "").startswith("language_model.model.")
    if renamed or any(".switch_mlp." in name for name in weights.weight_map):
        raise TokenfieldsError(
            Message(
                "A {kind} model's gain is 1 plus {gain}, but this checkpoint has MLX's tensor names, and MLX "
                "stores that sum. Set {gain_offset} to 0 if MLX converted it, and to 1 if not.",
                kind=kind,
                gain=layout.gain_tensor,
            )
        )


def _head_tensor(family: Family, tied: bool, weights: Weights) -> str:
    heads, embeddings = [*spellings(*family.head), "lm_head.weight"], spellings(*family.embedding)
    refuse_quantised(weights, heads)
    head, embedding = weights.find(heads), weights.find(embeddings)
    if head and tied and embedding and not weights.share_storage(head, embedding):
        weights.notes.append(
            f"config.json says that the head is tied to {embedding}, but the checkpoint has its own {head}. "
            "That one was read, as transformers 5 does."
        )
    if head:
        return head
    refuse_wrapped(weights, heads)
    refuse_quantised(weights, embeddings)
    if tied and embedding:
        return embedding
    if embedding:
        raise TokenfieldsError(
            Message(
                "The head is untied (tie_word_embeddings is false), but {head} is missing from "
                "the checkpoint. If it is in fact tied, pass {advice}.",
                head=heads[0],
                advice=Option("head_tensor", embedding),
            )
        )
    raise TokenfieldsError(
        Message(
            "The checkpoint has neither {head} nor {embedding}. Name the head with {head_tensor}.",
            head=heads[0],
            embedding=embeddings[0],
        )
    )


def _opt_projection(config: ModelConfig) -> tuple[str, ...]:
    if not config.values.get("do_layer_norm_before", True) or config.values.get("_remove_final_layer_norm"):
        raise TokenfieldsError("This OPT model has no final norm, so its hidden states lie on no sphere.")
    projects = config.values.get("word_embed_proj_dim") not in (None, config.values.get("hidden_size", 768))
    return ("model.decoder.project_out.weight",) if projects else ()
