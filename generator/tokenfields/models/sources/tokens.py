"""The text and the kind of each row's token, read from the tokenizer's files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tokenfields.errors import TokenfieldsError
from tokenfields.formats.tokens import Kind, label_of, padding_label, read_piece
from tokenfields.models.sources.config import ModelConfig
from tokenfields.models.sources.files import ModelFiles
from tokenfields.models.sources.pieces import Pieces, read_pieces


@dataclass(frozen=True)
class Tokens:
    """Each row's token, and what was odd about the tokenizer."""

    labels: list[str]
    kinds: list[Kind]
    notes: tuple[str, ...] = ()

    def ids(self, *kinds: Kind) -> list[int]:
        return [token for token, kind in enumerate(self.kinds) if kind in kinds]


def plain_tokens(rows: int, labels: Sequence[str] | None = None) -> Tokens:
    """Return the tokens of a head without a tokenizer."""
    return Tokens([f"#{token}" for token in range(rows)] if labels is None else [*labels], ["text"] * rows)


def read_tokens(files: ModelFiles, configs: Sequence[ModelConfig], rows: int) -> Tokens:
    """Label `rows` rows from `tokenizer.json`, or failing that from `vocab.json` or `tokenizer.model`.

    `configs` are the model's configuration and its settings for generation, which name special tokens.
    """
    try:
        vocabulary = read_pieces(files)
        tokens = dict(_tokens(vocabulary))
        beyond = sum(token >= rows for token in tokens)
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise TokenfieldsError(f"The tokenizer files of {files.name} are damaged: {error!r}.") from None
    special = vocabulary.special.union(*(each.token_ids() for each in configs))
    notes = []
    if not vocabulary.ids:
        notes.append(
            "There is no tokenizer.json, vocab.json or SentencePiece tokenizer.model, so tokens are labelled "
            "by id, and byte tokens cannot be protected."
        )
    if beyond:
        notes.append(f"The tokenizer has {beyond:,} tokens beyond the head's last row.")
    # A model may stop at a row that its tokenizer does not know.
    for token in stop_ids(configs) if vocabulary.ids else range(rows):
        tokens.setdefault(token, (f"#{token}", "text"))
    entries = [tokens.get(token, (padding_label(token), "padding")) for token in range(rows)]
    kinds: list[Kind] = [
        "special" if token in special and token in tokens else kind for token, (_, kind) in enumerate(entries)
    ]
    if padding := kinds.count("padding"):
        first = kinds.index("padding")
        notes.append(f"{padding:,} rows, from id {first}, are padding: the tokenizer has no token for them.")
    return Tokens([label for label, _ in entries], kinds, tuple(notes))


def stop_ids(configs: Sequence[ModelConfig]) -> set[int]:
    named = [each.values.get("eos_token_id") for config in configs for each in (config, config.text)]
    return set().union(*(ModelConfig({"eos_token_id": ids}).token_ids() for ids in named))


def _tokens(vocabulary: Pieces) -> Iterator[tuple[int, tuple[str, Kind]]]:
    for piece, token in vocabulary.ids.items():
        yield token, read_piece(piece, vocabulary.byte_level)
    if not vocabulary.byte_level and "<0x80>" in vocabulary.ids:
        for byte in range(0x80):  # a character may stand in for its byte, as the tab does in Gemma
            if f"<0x{byte:02X}>" not in vocabulary.ids and chr(byte) in vocabulary.ids:
                yield vocabulary.ids[chr(byte)], (chr(byte), "byte")
    for token, content in vocabulary.added.items():
        yield token, (label_of(content.encode(errors="surrogatepass")), "special")
