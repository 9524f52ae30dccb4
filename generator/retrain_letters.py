"""Retrain the letter model that ships in the page. `make letters` runs this."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from tokenfields.errors import TokenfieldsError
from tokenfields.explorer.files.library import BUNDLED_LETTERS
from tokenfields.letters.retraining import retrain
from tokenfields.letters.stored import RECORD_FILE
from tokenfields.letters.training import TrainingRecipe
from tokenfields.output.staging import ResultFolder, cache_entry
from tokenfields.text import decode


def main(
    files: Annotated[list[Path], typer.Argument(help="Text files, in any one alphabet.")],
    credit: Annotated[str, typer.Option(help="Whose the text is. Default: the files' names.")] = "",
    example: Annotated[str, typer.Option(help="What the page opens on. Default: a held-out line.")] = "",
    steps: Annotated[int, typer.Option(min=20)] = TrainingRecipe.steps,
    out: Path = BUNDLED_LETTERS,
) -> None:
    try:
        texts = [(path.name, decode(path.read_bytes(), str(path))) for path in files]
        names = ", ".join(path.name for path in files)
        with ResultFolder(out, "letters").locked():  # This refuses an unwritable folder before the training.
            written = retrain(texts, credit or names, example or None, TrainingRecipe(steps=steps))
            for name, content in written.items():
                with cache_entry(out / name) as file:
                    file.write_bytes(content)
    except (TokenfieldsError, OSError) as error:
        sys.exit(str(error))
    record = json.loads(written[RECORD_FILE])
    print(f"Alphabet: “{record['alphabet']}”. Held out, in bits a letter:")
    print(f"  {record['pair_bits']:.2f} from pairs of letters")
    for head in record["narrow"], record["wide"]:
        print(f"  {head['bits']:.2f} at d = {head['dimension']}")
    print(f"Wrote {out}. `make site` puts it in the page.")


if __name__ == "__main__":
    typer.run(main)
