"""Reading files, and refusing what is no model, need none of the libraries that run one."""

import subprocess
import sys

import numpy as np
from safetensors.numpy import save_file

CODE = """
import sys, tokenfields, tokenfields.models.explaining.sequence
print(tokenfields.load_head(sys.argv[1]).flip_angles([[0, 0, 9, 0, 0]]).winners)
try:
    tokenfields.load_head(object())
except tokenfields.TokenfieldsError as error:
    print(error)
print(sorted({"torch", "transformers", "peft", "accelerate"} & set(sys.modules)))
"""


def test_nothing_imports_torch(tmp_path):
    save_file({"head": np.eye(5)}, tmp_path / "head.safetensors")
    output = subprocess.check_output([sys.executable, "-c", CODE, tmp_path / "head.safetensors"], text=True)
    winners, refusal, imported = output.splitlines()
    assert (winners, imported) == ("[2]", "[]")
    assert refusal.endswith("This is of the type object.")
