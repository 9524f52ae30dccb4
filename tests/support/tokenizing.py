"""Small real tokenizers of each kind, trained on the spot, and text for them."""

import io
import random

import sentencepiece
import tokenizers
import transformers

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
    "{{ '<turn>assistant: ' * add_generation_prompt }}"
)


def prose(words, seed=0):
    """Made-up words, some far more common than others."""
    maker, writer = random.Random(0), random.Random(seed)
    lexicon = ["".join(maker.choices("aabcdeeefghiéklmnoß猫", k=maker.randint(2, 9))) for _ in range(500)]
    chosen = writer.choices(lexicon, [1 / rank for rank in range(1, 501)], k=words)
    return "".join(word + writer.choice([" "] * 8 + [", ", ".\n"]) for word in chosen)


def trained(kind, folder):
    """With a start token before each text, an added token past the others, and a chat template."""
    lines, specials = prose(6000).splitlines(), ["<unk>", "<s>", "</s>"]
    if kind == "byte fallback":
        model = io.BytesIO()
        options = {"model_type": "bpe", "byte_fallback": True, "num_threads": 1, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_writer=model, vocab_size=900, **options
        )
        folder.mkdir(exist_ok=True)
        (folder / "tokenizer.model").write_bytes(model.getvalue())
        tokenizer = transformers.LlamaTokenizer.from_pretrained(folder, add_bos_token=True)
    else:
        backend = {
            "byte level": tokenizers.ByteLevelBPETokenizer,
            "characters": tokenizers.SentencePieceBPETokenizer,
            "unigram": tokenizers.SentencePieceUnigramTokenizer,
            "wordpiece": tokenizers.BertWordPieceTokenizer,
            "word ends": tokenizers.CharBPETokenizer,
        }[kind]()
        more = {"unk_token": "<unk>"} if kind == "unigram" else {}
        backend.train_from_iterator(
            lines, 900, special_tokens=specials[: 3 - 2 * (kind == "byte level")], **more
        )
        if kind == "wordpiece":
            backend.model.unk_token = "<unk>"
        # As in Llama 3, a byte-level tokenizer has its start and end tokens after all the others.
        backend.add_special_tokens(specials)
        start = ("<s>", backend.token_to_id("<s>"))
        backend.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", special_tokens=[start])
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizers.Tokenizer.from_str(backend.to_str()),
            **dict(zip(("unk_token", "bos_token", "eos_token"), specials, strict=True)),
        )
    tokenizer.add_tokens(["<turn>"], special_tokens=True)
    tokenizer.chat_template = TEMPLATE
    return tokenizer
