"""A live model in the shipped Python, beside the same model in onnxruntime-web on one thread.

Its baseline is large, so this fetches onnxruntime-web and onnx into `.cache/` when it is first run.
"""

import subprocess
import sys
import threading
import warnings
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import torch
import transformers
from benchmarks.harness import ROOT, fresh_tab, row
from huggingface_hub import snapshot_download

from tokenfields.page import node, runtime

MODEL, FOLDER = "HuggingFaceTB/SmolLM2-135M-Instruct", ROOT / ".cache" / "onnx"
RUNTIME, EXPORTER = "onnxruntime-web@1.31.1", "onnx==1.19.1"
ROUNDS = 7
PICTURE = ["tokens", "fields", "census", "naive", "probe", "passage", "position"]
ONNX = """async () => {
  const ort = await import("./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs");
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create("model.onnx");
  globalThis.baseline = async (ids) => {
    const start = performance.now();
    const input = new ort.Tensor("int64", BigInt64Array.from(ids, BigInt), [1, ids.length]);
    const { logits } = await session.run({ ids: input });
    const time = performance.now() - start, last = logits.data.slice(-logits.dims[2]);
    return [time, last.reduce((best, value, id) => (value > last[best] ? id : best), 0)];
  };
}"""


class Logits(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(
            MODEL, dtype="float32", attn_implementation="eager"
        )

    def forward(self, ids):
        order = torch.ones_like(ids[0]).cumsum(0)
        mask = (order > order[:, None])[None, None] * -1e30
        return self.model(ids, attention_mask=mask, position_ids=order[None] - 1, use_cache=False).logits


def prepare():
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not (FOLDER / "model.onnx").exists():
        subprocess.run(
            ["npm", "install", "--silent", "--ignore-scripts", "--prefix", FOLDER, RUNTIME], check=True
        )
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--target", FOLDER / "python", EXPORTER],
            check=True,
        )
        sys.path.append(str(FOLDER / "python"))
        names = {"input_names": ["ids"], "output_names": ["logits"], "dynamic_axes": {"ids": {1: "tokens"}}}
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                Logits().eval(), (torch.arange(5)[None],), FOLDER / "model.onnx", dynamo=False, **names
            )
    for file in Path(
        snapshot_download(MODEL, allow_patterns=["config.json", "tokenizer.json", "model.safetensors"])
    ).iterdir():
        (FOLDER / file.name).unlink(missing_ok=True)
        (FOLDER / file.name).symlink_to(file)
    blocks = runtime.runtime_html(node.bundle(runtime.WORKER_ENTRY).text)
    script = node.bundle("../tests/benchmarks/live.js").text
    (FOLDER / "index.html").write_text(
        f'<!doctype html><meta charset="utf-8"><body><script>{script}</script>\n{blocks}', "utf-8"
    )


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def run():
    prepare()
    tokenizer, times = transformers.AutoTokenizer.from_pretrained(MODEL), {}
    words = sorted(
        f" {word[1:]}"
        for word in tokenizer.get_vocab()
        if word[0] == "Ġ" and word[1:].isalpha() and word[1:].isascii()
    )[5000::50]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=FOLDER)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with fresh_tab(f"http://127.0.0.1:{server.server_port}/") as tab:
            tab.page.goto(tab.address)
            tab.page.evaluate(ONNX)
            model = {
                "vocab": "live",
                "model": "model",
                "revision": "main",
                "beta": tab.page.evaluate("load()")["beta"],
            }

            def ours(text, names):
                return tab.page.evaluate(
                    "([settings, names]) => timed(settings, names)", [model | {"text": text}, names]
                )

            for start in range(0, 34 * (ROUNDS + 2), 34):
                text, one, other = "".join(words[start : start + 32]), *words[start + 32 : start + 34]
                ids = tokenizer(text)["input_ids"]
                found = {
                    "32": ours(text, ["passage"]),
                    "1": ours(text + one, ["passage"]),
                    "all": ours(text + one + other, PICTURE),
                }
                found |= {
                    f"onnx {len(each)}": tab.page.evaluate("(ids) => baseline(ids)", each)
                    for each in (ids, ids[:1])
                }
                assert found["32"][1].replace("␣", " ").replace("↵", "\n") == tokenizer.decode(
                    found["onnx 32"][1]
                )
                for name, (milliseconds, _) in found.items():
                    times.setdefault(name, []).append(milliseconds)
        server.shutdown()
    # The first rounds are for the browser's optimiser.
    ms = {name: median(each[2:]) for name, each in times.items()}
    return [
        row("One more token: its layers, its choice and its path", ms["1"], ms["onnx 1"], "ms", "2×"),
        row("32 tokens at once, with every choice and path", ms["32"], ms["onnx 32"], "ms", "4×"),
        row("One more token, with its slice and its fields too", ms["all"], None, "ms", None),
    ]
