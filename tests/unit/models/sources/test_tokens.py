import json

import pytest
from support.checkpoints import ROWS, save, tensors
from support.pieces import train_sentencepiece

from tokenfields import AnalysisOptions, analyze
from tokenfields.errors import TokenfieldsError
from tokenfields.models.sources.config import ModelConfig
from tokenfields.models.sources.files import Folder
from tokenfields.models.sources.tokens import read_tokens


def read(folder, rows, config=None, **files):
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    configs = config, Folder(folder).json("generation_config.json")
    return read_tokens(Folder(folder), [ModelConfig(each or {}) for each in configs], rows)


def test_byte_level_tokens_are_decoded_and_broken_utf8_is_spelled_out(tmp_path):
    vocab = {"Ġthe": 0, "Ċ": 1, "âĢ": 2, "Ã©": 3, "<|end|>": 4}
    vocabulary = read(tmp_path, 7, {"eos_token_id": [4]}, vocab=vocab)
    assert vocabulary.labels == [" the", "\n", "<0xE2><0x80>", "é", "<|end|>", "<padding 5>", "<padding 6>"]
    assert vocabulary.kinds == ["text", "byte", "text", "text", "special", "padding", "padding"]
    assert "2 rows, from id 5, are padding" in vocabulary.notes[0]


@pytest.mark.parametrize("unigram", [False, True])
def test_sentencepiece_spaces_and_byte_fallback(tmp_path, unigram):
    pieces = ["<s>", "▁café", "<0x0A>", "<0xE2>", "é"]
    vocab = [[piece, -1.0] for piece in pieces] if unigram else {piece: i for i, piece in enumerate(pieces)}
    added = [{"id": 0, "content": "<s>", "special": True}, {"id": 9, "content": "<image>", "special": True}]
    vocabulary = read(tmp_path, 5, tokenizer={"model": {"vocab": vocab}, "added_tokens": added})
    assert vocabulary.labels == ["<s>", " café", "\n", "<0xE2>", "é"]
    assert vocabulary.kinds == ["special", "text", "byte", "byte", "text"]
    assert "1 tokens beyond" in vocabulary.notes[0]


def test_without_a_tokenizer_no_row_is_taken_for_padding(tmp_path):
    vocabulary = read(tmp_path, 2)
    assert (vocabulary.labels, vocabulary.kinds) == (["#0", "#1"], ["text", "text"])


def test_a_damaged_tokenizer_is_named(tmp_path):
    with pytest.raises(TokenfieldsError, match="tokenizer files"):
        read(tmp_path, 2, tokenizer={"model": []})


WORDS = {f"w{token}": token for token in range(8)}


@pytest.mark.parametrize(
    "files",
    [
        {"generation_config": {"eos_token_id": [5, 6]}},
        {"tokenizer_config": {"eos_token": "w5", "pad_token": {"content": "w6"}, "add_bos_token": True}},
        {"tokenizer_config": {"additional_special_tokens": ["w5"], "extra_special_tokens": {"turn": "w6"}}},
        {"tokenizer_config": {"added_tokens_decoder": {"5": {"content": "w5"}, "6": {"content": "w6"}}}},
        {"special_tokens_map": {"eos_token": "w5", "additional_special_tokens": [{"content": "w6"}]}},
        {"added_tokens": {"w5": 5, "w6": 6}},
    ],
)
def test_a_token_that_any_file_gives_a_role_is_special(tmp_path, files):
    assert read(tmp_path, 8, vocab=WORDS, **files).ids("special") == [5, 6]


def test_an_added_token_is_special_however_it_is_marked(tmp_path):
    added = [{"id": 8, "content": "</think>", "special": False}, {"id": 9, "content": "<tool_call>"}]
    vocabulary = read(tmp_path, 10, tokenizer={"model": {"vocab": WORDS}, "added_tokens": added})
    assert [vocabulary.labels[token] for token in vocabulary.ids("special")] == ["</think>", "<tool_call>"]


def test_a_stop_id_is_special_even_if_the_tokenizer_lacks_it(tmp_path):
    generation = {"eos_token_id": [9, 50]}
    assert read(tmp_path, 10, generation_config=generation).ids("special") == [9]
    assert read(tmp_path, 10, vocab=WORDS).kinds[8:] == ["padding", "special"]


def test_a_character_that_stands_in_for_its_byte_is_a_byte(tmp_path):
    pieces = [*(f"<0x{byte:02X}>" if byte != 9 else "\t" for byte in range(256)), "a"]
    tokenizer = {"model": {"vocab": {piece: token for token, piece in enumerate(pieces)}}}
    assert read(tmp_path, 257, tokenizer=tokenizer).ids("byte") == list(range(256))


def test_sentencepiece_alone_is_read_as_its_library_reads_it(tmp_path):
    theirs = train_sentencepiece(tmp_path, 300)
    ours = read(tmp_path, 302, added_tokens={"<extra>": 300})
    assert ours.ids("byte") == [token for token in range(300) if theirs.is_byte(token)]
    assert len(ours.ids("byte")) == 256
    roles = [theirs.unk_id(), theirs.bos_id(), theirs.eos_id(), theirs.piece_to_id("<turn>")]
    assert (ours.ids("special"), ours.ids("padding")) == ([*roles, 300], [301])
    assert "".join(ours.labels[token] for token in theirs.encode("a bad cafe!")) == " a bad cafe!"


def test_a_tokenizer_model_of_another_kind_is_not_passed_over(tmp_path):
    (tmp_path / "tokenizer.model").write_text("IQ== 0\nIg== 1\n")
    assert "byte tokens cannot be protected" in read(tmp_path, 2).notes[0]
    (tmp_path / "tokenizer.model").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(TokenfieldsError, match=r"tokenizer\.model is not a SentencePiece model"):
        read(tmp_path, 2)


def test_kept_ids_hold_the_bytes_and_the_stop_ids(tmp_path):
    theirs = train_sentencepiece(save(tmp_path, tensors()), ROWS)
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": [2, ROWS - 1]}))
    kept = analyze(tmp_path, AnalysisOptions(calibrate=False, area_samples=64, keep=261, by="scale")).kept
    assert kept.ids.tolist() == [0, 1, 2, 3, *filter(theirs.is_byte, range(ROWS)), ROWS - 1]
