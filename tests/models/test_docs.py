"""The examples in the manual of real models, run as they are written."""

import json
import re
import shutil
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from support.docs import WITH_MODELS, blocks, read, run_examples
from support.gguf_files import write_gguf

TEXT = "\n".join(topics.values())
END = "<|endoftext|>"
TEMPLATE = (
    "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)
#: A folder wins over a Hub id of the same name, so tiny models stand in, and take seconds.
TINY = {"distilbert/distilgpt2": "gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct": "llama", "my-model": "llama"}
TINY["EleutherAI/pythia-70m"] = "gpt_neox"


def write_inputs():
    Path("sample.txt").write_text(TEXT[:8000], encoding="utf-8")
    Path("head.csv").write_text(blocks("own-data.md", "csv")[0], encoding="utf-8")
    chats = [
        {"messages": [{"role": "user", "content": name}, {"role": "assistant", "content": text[:400]}]}
        for name, text in list(topics.items())[:8]
    ]
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    Path("prompts.jsonl").write_text('{"text": "The capital of France is", "versus": " Rome"}\n"Hello"\n')
    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator(
        [TEXT, " Paris" * 2000], vocab_size=1500, special_tokens=[END], show_progress=False
    )
    trained.save("tokenizer.json")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file="tokenizer.json", bos_token=END, eos_token=END, chat_template=TEMPLATE
    )
    sizes = {"vocab_size": 1500, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    (packed := Path("HuggingFaceTB/SmolLM2-360M-Instruct-GGUF")).mkdir(parents=True)
    for folder, kind in TINY.items():
        config = transformers.AutoConfig.for_model(kind, bos_token_id=0, eos_token_id=0, **sizes)
        (model := transformers.AutoModelForCausalLM.from_config(config)).save_pretrained(folder)
        if "SmolLM2" in folder:
            write_gguf("smol-Q4_0.gguf", model, tokenizer, "Q4_0")
            shutil.copy("smol-Q4_0.gguf", packed)
        if "/" in folder:
            tokenizer.save_pretrained(folder)


@pytest.mark.parametrize("page", WITH_MODELS)
def test_examples(page, command, monkeypatch):
    # That guide's figures are those of the real GPT-2.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", page != "paths.md")
    write_inputs()
    names = run_examples(page, command)
    if page == "real-models.md":
        assert np.array_equal(names["analysis"].kept.ids, np.load("out/kept_ids.npy"))
        assert 'data-block="model:distilgpt2"' in Path("site/index.html").read_text(encoding="utf-8")
        assert "Every proof holds: 1,500 reachable" in command("verify", "from-python").out
    if page == "pruning.md":
        assert len(transformers.AutoTokenizer.from_pretrained("smaller")) == 600
    if page == "paths.md":
        assert (names["strongest"].part, names["strongest"].layer) == ("attention", 9)
        steps = (
            names["tokenfields"]
            .explain(names["model"], names["text"], versus=" John")
            .positions[-1]
            .path.steps
        )
        figures = names["strongest"].push[0], -steps[-1].push[0], sum(step.push[0] for step in steps)
        assert [f"{figure:.2f}" in read(page) for figure in figures] == [True] * 3
    if page == "rounding.md":
        named = "".join(re.findall(r"(?m)^\| (`.*?) \|", read(page)))
        assert set(re.findall(r"`(\w+)`", named)) == set(names["result"].report)
    if page == "explaining.md":
        named = "".join(re.findall(r"(?m)^\| (`.*?) \|", read(page)))
        assert set(re.findall(r"`(\w+)`", named)) == {*names["result"].positions[0], "point"}
