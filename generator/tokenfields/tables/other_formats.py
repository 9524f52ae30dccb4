"""Recognise well-known formats that we do not read, so that a refusal can say what they are."""

import re
from collections.abc import Sequence

from tokenfields.errors import TokenfieldsError

_SAVE_AGAIN = "Save the vocabulary as CSV, TSV, JSON, .npy or .npz."
_SIGNATURES: tuple[tuple[bytes, str] | tuple[bytes, str, str], ...] = (
    (rb"\x80[\x02-\x05]", "a pickle, which is never loaded because it can run code"),
    (rb"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (rb"\x89HDF", "an HDF5 file"),
    (rb"\x89PNG|\xff\xd8\xff", "an image"),
    (rb"%PDF-", "a PDF document"),
    (rb"PAR1\x15", "a Parquet file"),
    (rb"(?i)\s*<(?:!doctype html|html[ >].*<head)", "a web page"),
    (rb"\x1f\x8b", "gzip-compressed", "Unpack it with gunzip, and open the file that comes out."),
    (
        rb"GGUF(?:.\0\0\0|\0\0\0.)",
        "a GGUF model, and not a table",
        "Give the file to `tokenfields analyze`, and open the folder that it writes.",
    ),
    (
        rb"MATLAB [0-9.]+ MAT-file",
        "a MATLAB .mat file",
        "Save its arrays with numpy.savez(path, rows=…, bias=…), with one row per token. "
        'In MATLAB, writematrix(W, "rows.csv") writes a matrix alone.',
    ),
    (rb'.{4}\0\0\0\0\{"', "a safetensors file", "Give `tokenfields analyze` its checkpoint folder."),
)
# A size line, a first token that no written number follows, and a byte that text does not have.
_BINARY_WORD2VEC = rb"[0-9]+ [0-9]+\n[^ \n]* (?![ -~]{12})(?=.*[\0-\x08\x0e-\x1a])"


def refuse_other_formats(start: bytes) -> None:
    for signature, *words in _SIGNATURES:
        if re.match(signature, start, re.DOTALL):
            raise _refusal(*words)


def refuse_binary_word2vec(start: bytes) -> None:
    if re.match(_BINARY_WORD2VEC, start, re.DOTALL):
        raise _refusal(
            "word2vec's binary format",
            "Save it as text, with gensim: "
            'KeyedVectors.load_word2vec_format(path, binary=True).save_word2vec_format("rows.vec").',
        )


def other_archive(members: Sequence[str]) -> TokenfieldsError:
    """Word the refusal of a zip archive that has no arrays."""
    if any(name.endswith(".pkl") for name in members):
        return _refusal(
            "a PyTorch file, which is not read as a table",
            "For a whole model, give `tokenfields analyze` the folder with its config.json and "
            "pytorch_model.bin. For a matrix, use numpy.save(path, matrix.float().numpy(force=True)).",
        )
    if "xl/workbook.xml" in members or "content.xml" in members:
        return _refusal("a spreadsheet workbook")
    return _refusal("a zip archive with no .npy arrays in it")


def _refusal(description: str, advice: str = _SAVE_AGAIN) -> TokenfieldsError:
    return TokenfieldsError(f"This is {description}. {advice}")
