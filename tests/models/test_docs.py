"""The examples in the manual of real models, run as they are written."""

from pathlib import Path

import tokenizers
import torch
import transformers
from support.docs import run_commands, run_python

from tokenfields.page import checkout


def test_the_examples_of_real_models(command):
    """A folder wins over a Hub id of the same name, so small models stand in, and take seconds."""
    text = "".join(path.read_text(encoding="utf-8") for path in sorted(checkout.ROOT.glob("docs/*.md")))
    Path("sample.txt").write_text(text[:8000], encoding="utf-8")
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(
        [text], vocab_size=1500, special_tokens=["<|endoftext|>"], show_progress=False
    )
    sizes = {"vocab_size": 1500, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    for folder, kind in {"distilbert/distilgpt2": "gpt2", "my-model": "llama"}.items():
        config = transformers.AutoConfig.for_model(kind, bos_token_id=0, eos_token_id=0, **sizes)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save("distilbert/distilgpt2/tokenizer.json")

    run_commands("real-models.md", command)
    run_commands("model-types.md", command)
    run_python("real-models.md")
    run_commands("pruning.md", command)
    run_python("pruning.md")
    assert len(transformers.AutoTokenizer.from_pretrained("smaller")) == 300
    assert 'data-block="model:distilgpt2"' in Path("site/index.html").read_text(encoding="utf-8")
    assert "Every proof holds: 1,500 reachable" in command("verify", "from-python").out
