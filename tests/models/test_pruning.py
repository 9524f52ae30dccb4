"""Pruned checkpoints, as stock transformers and the tokenizers library see them."""

import json
import math
import random
from collections import Counter
from functools import partial
from pydoc_data.topics import topics

import numpy as np
import peft
import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from support.pruned import contents, loaded, prune, save, text, tokenizer_of
from support.tiny_models import build, edit_config
from support.tokenizing import prose

import tokenfields
from tokenfields import TokenfieldsError
from tokenfields.models.pruning import checkpoint
from tokenfields.models.pruning.tokenizer import TokenizerFile

__all__ = ["prune", "save", "text", "tokenizer_of"]

KINDS = ("byte level", "byte fallback", "characters", "unigram")
CHAT = [{"role": "user", "content": "abc déf"}]


@torch.no_grad()
def assert_is_the_original_on_the_kept_rows(folder, model, tokenizer):
    kept, (small, own) = np.array(json.loads((folder / "kept_ids.json").read_bytes())), loaded(folder)
    assert len(own) == len(kept) == small.config.get_text_config().vocab_size
    assert own.convert_ids_to_tokens(range(len(kept))) == tokenizer.convert_ids_to_tokens(kept.tolist())
    ids = own(prose(8, seed=2), return_tensors="pt")["input_ids"]
    assert kept[ids[0, 0]] == tokenizer.bos_token_id
    expected = model(torch.as_tensor(kept)[ids]).logits[..., kept]
    torch.testing.assert_close(small(ids).logits, expected, atol=1e-4, rtol=1e-4)
    assert small.generate(ids, max_new_tokens=3, min_new_tokens=3).shape[1] == ids.shape[1] + 3
    for settings in (small.config.get_text_config(), small.generation_config, own):
        assert kept[[settings.bos_token_id, settings.eos_token_id]].tolist() == [
            tokenizer.bos_token_id,
            tokenizer.eos_token_id,
        ]
    return kept, own


@pytest.mark.parametrize("by", ["mass+prior", "mass", "frequency", "random"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_tokenizer_spells_all_that_the_original_did(save, prune, kind, by):
    model, tokenizer = save(kind=kind)
    keep = 450 if kind.startswith("byte") else 150
    kept, own = assert_is_the_original_on_the_kept_rows(prune(by=by, keep=keep).folder, model, tokenizer)
    assert len(kept) == keep

    draw = random.Random(0)
    characters = "abcdeéfghß猫 .,\n" + " \t🙂Жʘ▁<>\x00" * kind.startswith("byte")
    for sample in [prose(300, seed=3), *("".join(draw.choices(characters, k=40)) for _ in range(100))]:
        assert own.decode(own.encode(sample)) == tokenizer.decode(tokenizer.encode(sample))
    chat = [
        each.apply_chat_template(CHAT, add_generation_prompt=True)["input_ids"] for each in (own, tokenizer)
    ]
    assert own.decode(chat[0]) == tokenizer.decode(chat[1])

    # A word whose tokens are all kept is split as it was, so every kept token can still be read.
    whole = [word for word in set(prose(3000).split()) if set(tokenizer.encode(word)) <= set(kept)]
    assert len(whole) > 5
    for word in whole:
        assert kept[own.encode(word)].tolist() == tokenizer.encode(word)
    if kind.startswith("byte"):
        for piece in own.convert_ids_to_tokens(range(len(own))):
            split = [
                [t.value for t in each.backend_tokenizer.model.tokenize(piece)] for each in (own, tokenizer)
            ]
            assert split[0] == [piece] or split[1] != [piece]


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("gpt2", {"dtype": torch.float16}),
        ("llama", {"tie_word_embeddings": True, "padding": 37, "dtype": torch.bfloat16}),
        ("llama", {"tie_word_embeddings": False, "shard": "60kB"}),
        ("phi", {"padding": 5}),
        ("gptj", {}),
        ("gemma2", {"final_logit_softcapping": 3.0}),
        ("mixtral", {"shard": "100kB"}),
        ("opt", {}),
        ("gpt_neox", {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "-".join(value),
)
def test_tied_and_untied_heads_biases_padding_and_shards(save, prune, tmp_path, family, options):
    model, tokenizer = save(family, **options)
    before = contents(tmp_path / "model")
    result = prune()
    kept, _ = assert_is_the_original_on_the_kept_rows(result.folder, model, tokenizer)
    assert kept.max() < len(tokenizer)
    assert contents(tmp_path / "model") == before
    shards = [sorted(folder.glob("*.safetensors")) for folder in (tmp_path / "model", result.folder)]
    assert [file.name for file in shards[0]] == [file.name for file in shards[1]]
    for old, new in zip(*(map(load_file, files) for files in shards), strict=True):
        assert old.keys() == new.keys()
        for name, tensor in old.items():
            assert torch.equal(new[name], tensor[kept] if len(tensor) == model.config.vocab_size else tensor)
            assert new[name].dtype == tensor.dtype
    assert result.report["pruned"]["bytes"] == sum(file.stat().st_size for file in shards[1])
    assert result.report["pruned"]["parameters"] == loaded(result.folder)[0].num_parameters()
    assert len({file.stat().st_mode for file in result.folder.iterdir()}) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "out", "text.txt"]


def test_a_second_table_of_tokens_is_pruned_too(save, prune, tokenizer_of):
    rows = len(tokenizer_of("byte level"))
    model, tokenizer = save("gemma3n_text", vocab_size_per_layer_input=rows)
    assert_is_the_original_on_the_kept_rows(prune().folder, model, tokenizer)


def test_a_tensor_that_only_happens_to_be_as_long_as_the_vocabulary_stays_whole(save, prune, tokenizer_of):
    rows = len(tokenizer_of("byte level"))
    model, tokenizer = save("gpt2", n_positions=rows, n_inner=rows)
    assert_is_the_original_on_the_kept_rows(prune().folder, model, tokenizer)


def test_a_tied_pickle_becomes_safetensors(save, prune, tmp_path):
    model, tokenizer = save(tie_word_embeddings=True)
    (tmp_path / "model/model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "model/pytorch_model.bin")
    folder = prune().folder
    assert_is_the_original_on_the_kept_rows(folder, model, tokenizer)
    assert "lm_head.weight" not in load_file(folder / "model.safetensors")


def test_ids_are_renumbered_wherever_they_are_stored(save, prune, tmp_path, tokenizer_of):
    last = len(tokenizer_of("byte level")) - 10
    model, tokenizer = save()
    source = tmp_path / "model"
    edit_config(source, lambda config: config | {"pad_token_id": last})
    settings = json.loads((source / "generation_config.json").read_bytes())
    settings |= {"bad_words_ids": [[last - 1, last - 2]], "suppress_tokens": list(range(300, 800))}
    (source / "generation_config.json").write_text(json.dumps(settings))
    (source / "LICENSE").write_text("The terms.")
    (source / "README.md").write_text("---\nlicense: other\nlicense_name: own-terms\ntags:\n- a\n---\nWords")
    result = prune()
    kept, _ = assert_is_the_original_on_the_kept_rows(result.folder, model, tokenizer)
    small = loaded(result.folder)[0]
    assert kept[small.config.pad_token_id] == last
    assert kept[small.generation_config.bad_words_ids].tolist() == [[last - 1, last - 2]]
    assert kept[small.generation_config.suppress_tokens].tolist() == [k for k in kept if 300 <= k < 800]
    assert (result.folder / "LICENSE").read_text() == "The terms."
    card = (result.folder / "README.md").read_text()
    declared = {"license": "other", "license_name": "own-terms", "library_name": "transformers"}
    assert ModelCard(card).data.to_dict() == declared
    assert f"{result.report['pruned']['bits_per_byte']:.3f}" in card
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in result.folder.iterdir())


@torch.no_grad()
def test_the_report_and_the_ranking_are_what_transformers_gives(save, prune, tmp_path):
    model, tokenizer = save()
    documents = [prose(12, seed) for seed in (5, 6)]
    (tmp_path / "two.jsonl").write_text("".join(json.dumps({"text": each}) + "\n" for each in documents))
    result = prune(text=[tmp_path / "two.jsonl"])
    report, (small, own) = result.report, loaded(result.folder)
    [held] = [each for each in documents if len(each.encode()) == report["held_out_bytes"]]

    def read(model, tokenizer, text):
        encoded = tokenizer(text, return_tensors="pt")
        ids, output = encoded["input_ids"][0], model(**encoded, labels=encoded["input_ids"])
        starts = np.cumsum([len(piece) for piece in tokenizer.convert_ids_to_tokens(ids[:-1])])
        return ids[1:], float(output.loss) / math.log(2), output.logits[0, :-1].softmax(-1), starts

    before, after = read(model, tokenizer, held), read(small, own, held)
    for key, (ids, bits, _, _) in (("original", before), ("pruned", after)):
        assert report[key]["tokens"] == len(ids)
        assert report[key]["bits_per_byte"] == pytest.approx(bits * len(ids) / len(held.encode()), rel=1e-4)
    assert report["pruned"]["tokens"] > report["original"]["tokens"]
    assert report["greedy_kept"] == pytest.approx(np.isin(before[2].argmax(-1), result.kept).mean())
    assert report["lost_mass"] == pytest.approx(1 - float(before[2][:, result.kept].sum(-1).mean()), abs=1e-4)
    picks = dict(zip(after[3], result.kept[after[2].argmax(-1)], strict=True))
    own_picks = zip(before[3], before[2].argmax(-1).tolist(), strict=True)
    same = [picks[at] == token for at, token in own_picks if at in picks]
    assert report["greedy_agreement"] == pytest.approx(np.mean(same))

    ids, _, chances, _ = read(model, tokenizer, documents[1 - documents.index(held)])
    counts = Counter(ids.tolist())
    for by, score in (("mass", chances.sum(0).tolist().__getitem__), ("frequency", counts.__getitem__)):
        draft = prune(text=[tmp_path / "two.jsonl"], draft=True, by=by, keep=300)
        free = [k for k in range(len(tokenizer)) if len(tokenizer.convert_ids_to_tokens(k)) > 1]
        free = [token for token in free if token not in tokenizer.added_tokens_decoder]
        best = sorted(free, key=lambda token: (-score(token), token))[: 300 - draft.report["protected"]]
        assert set(draft.kept) & set(free) == set(best)


def test_a_draft_vocabulary_in_the_forms_that_servers_read(save, command, text, tmp_path):
    model, tokenizer = save(kind="wordpiece", padding=11)
    result = command("prune", "model", "--keep", "25%", "-o", "out", "--text", text, "--draft", "--json")
    assert result.status == 0, result.err
    rows, out = model.config.vocab_size, tmp_path / "out"
    kept = json.loads((out / "kept_ids.json").read_bytes())
    assert json.loads(result.out)["kept"] == len(kept) == round(rows / 4)
    names = {"d2t.npy", "t2d.npy", "token_map.pt", "kept_ids.json", "pruning.json", "tokenfields.json"}
    assert {file.name for file in out.iterdir()} == names
    d2t, t2d = (torch.from_numpy(np.load(out / name)) for name in ("d2t.npy", "t2d.npy"))
    assert (d2t.dtype, t2d.dtype, t2d.shape) == (torch.int64, torch.bool, (rows,))
    assert (torch.arange(len(kept)) + d2t).tolist() == t2d.nonzero()[:, 0].tolist() == kept
    assert torch.tensor(torch.load(out / "token_map.pt", weights_only=True)).tolist() == kept
    assert {tokenizer.eos_token_id} <= set(kept) <= set(range(len(tokenizer)))


def test_the_command_prints_what_its_json_has_and_replaces_its_own_result(save, command, tmp_path):
    save()
    arguments = "prune", "model", "--keep", 450, "-o", "out", "--states", 200
    assert command(*arguments, "--draft").status == 0
    table, record = command(*arguments), json.loads(command(*arguments, "--json").out)
    assert not (tmp_path / "out/d2t.npy").exists()
    assert "sampled its own calibration text" in table.err
    for side in ("original", "pruned"):
        assert f"{record[side]['bytes'] / 1e6:.1f} MB" in table.out
        for key, form in (("parameters", ","), ("tokens", ","), ("bits_per_byte", ".3f")):
            assert format(record[side][key], form) in table.out
    assert f"{record['greedy_agreement']:.1%}" in table.out


def test_a_model_in_memory_gives_the_same_and_is_left_as_it_was(save, prune):
    model, tokenizer = save(tie_word_embeddings=True)
    from_files = prune()
    model = build(
        "llama", **{key: getattr(model.config, key) for key in ("vocab_size", "tie_word_embeddings")}
    )
    model.load_state_dict(loaded(from_files.folder.with_name("model"))[0].state_dict())
    for settings in (model.config, model.generation_config):
        settings.bos_token_id, settings.eos_token_id = tokenizer.bos_token_id, tokenizer.eos_token_id
    model.train()
    model.generation_config.temperature = 0.6  # transformers does not save this without sampling
    settings, weights = model.config.to_dict(), {k: v.clone() for k, v in model.state_dict().items()}
    result = prune(torch.compile(model), tokenizer=tokenizer)
    assert (model.training, model.config.to_dict()) == (True, settings)
    assert all(torch.equal(value, weights[name]) for name, value in model.state_dict().items())
    assert result.kept.tolist() == from_files.kept.tolist()
    assert json.loads((result.folder / "generation_config.json").read_bytes())["temperature"] == 0.6
    assert_is_the_original_on_the_kept_rows(result.folder, model.eval(), tokenizer)
    adapted = peft.get_peft_model(model, peft.LoraConfig(target_modules=["q_proj"]))
    with pytest.raises(TokenfieldsError, match="merge_and_unload"):
        prune(adapted, tokenizer=tokenizer)


@pytest.mark.parametrize("placement", [{"dtype": "bfloat16"}, {"device": "auto"}], ids=str)
def test_another_placement_changes_no_weight(save, prune, placement):
    model, tokenizer = save()
    assert_is_the_original_on_the_kept_rows(prune(**placement).folder, model, tokenizer)


@pytest.mark.parametrize(
    ("saved", "arguments", "cause"),
    [
        ({"kind": "wordpiece"}, [], "tokenizer is WordPiece. Only"),
        ({"kind": "word ends"}, [], "ends of words"),
        ({}, ["--keep", 100, "--by", "mass"], "--keep 100 is fewer than the 260 tokens that must stay"),
        ({}, ["--max-loss", "5%"], "Give either --keep or --max-loss"),
        ({}, ["--held-out-only"], "--max-loss, which is missing"),
        ({}, ["--keep-words", "absent.txt"], "Cannot read absent.txt"),
        ({}, ["--keep-words", "head.json"], "must hold a JSON list"),
        ({}, ["--prompt", ""], "--prompt takes"),
        ({}, ["--prompt", "ab " * 3000], "leaves no room"),
        ({}, ["-o", "small.gguf"], "convert_hf_to_gguf.py"),
        ({}, ["--keep", "lots"], "--keep takes a share"),
        ({}, ["--keep", 5000], "more than the model's"),
        ({}, ["--by", "luck"], "--by takes one of mass"),
        ({}, ["--text", "absent.txt"], "absent.txt"),
        ({}, ["--dtype", "int8"], "--dtype"),
        ({}, ["-o", "model"], "in the model's own folder"),
        ({}, ["-o", "model/small"], "in the model's own folder"),
        ({}, ["-o", "."], "was not written by tokenfields"),
        ({}, ["-o", "head.json"], "is a file"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_mistake_is_one_message_and_leaves_nothing(save, command, tmp_path, saved, arguments, cause):
    save(**saved)
    before = contents(tmp_path)
    result = command("prune", "model", "--keep", 450, "-o", "out", "--states", 100, *arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert contents(tmp_path) == before
    assert not (tmp_path / "out").exists()


def test_an_unknown_tensor_with_a_row_for_each_token_is_refused(save, prune, tmp_path):
    model, _ = save()
    file = tmp_path / "model/model.safetensors"
    extra = {"mtp.markov.weight": torch.zeros(model.config.vocab_size, 7)}
    save_file({name: each.clone() for name, each in load_file(file).items()} | extra, file)
    with pytest.raises(TokenfieldsError, match=r"mtp\.markov\.weight has the shape"):
        prune()


@pytest.mark.parametrize("fault", ["rows", "decoder", "interrupt"])
def test_a_result_that_fails_its_check_leaves_the_earlier_one_whole(
    save, prune, tmp_path, monkeypatch, fault
):
    save()
    prune(keep=400)
    before, write, pruned = contents(tmp_path), checkpoint.write_weights, TokenizerFile.pruned

    def write_wrongly(weights, folder, change, *rest):
        if fault == "interrupt":
            raise KeyboardInterrupt
        write(weights, folder, partial(change.func, np.roll(*change.args, fault == "rows")), *rest)

    def without_a_decoder(self, new):
        return pruned(self, new) | ({"decoder": None} if fault == "decoder" else {})

    monkeypatch.setattr(checkpoint, "write_weights", write_wrongly)
    monkeypatch.setattr(TokenizerFile, "pruned", without_a_decoder)
    with pytest.raises((TokenfieldsError, KeyboardInterrupt)) as caught:
        prune()
    assert {"rows": "a logit differs", "decoder": "cannot spell", "interrupt": ""}[fault] in str(caught.value)
    assert contents(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == 3


def test_distilgpt2(tmp_path):
    name, text = "distilbert/distilgpt2", tmp_path / "sample.txt"
    text.write_text("\n".join(topics.values()), encoding="utf-8")
    result = tokenfields.prune_model(name, tmp_path / "out", keep="25%", text=[text], states=1024)
    (small, own), sample = loaded(result.folder), "The capital of France is Paris. Ünïcödé 猫\n"
    assert (len(own), own.eos_token_id, small.config.eos_token_id) == (12_564, 12_563, 12_563)
    assert own.decode(own.encode(sample)) == sample
    assert "license: apache-2.0" in (result.folder / "README.md").read_text()
    assert result.report["pruned"]["parameters"] == 81_912_576 - 768 * (50_257 - 12_564)
    assert result.report["pruned"]["bits_per_byte"] < 1.25 * result.report["original"]["bits_per_byte"]
