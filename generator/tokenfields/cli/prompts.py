"""`tokenfields explain` on a JSONL file, with a result for each line as soon as it is ready."""

import json
from itertools import chain
from pathlib import Path

from tokenfields.cli.flags import as_flag
from tokenfields.cli.output import emit, tell
from tokenfields.cli.positions_table import percent
from tokenfields.errors import TokenfieldsError, worded
from tokenfields.explorer.texts.running_text import choice_name
from tokenfields.formats.characters import whole_characters
from tokenfields.models.explaining.records import numbered_lines, record_of, request_of
from tokenfields.models.explaining.request import Request
from tokenfields.notebook.explanation import Explainer, Explanation
from tokenfields.text import visible

_QUOTED = 60


def explain_lines(explainer: Explainer, file: Path, usual: Request, as_json: bool, links: bool) -> None:
    """Explain each line. Those that fail are named as they come, and make the command fail at its end."""
    lines = numbered_lines(file)
    if (first := next(lines, None)) is None:
        raise TokenfieldsError(f"{file} has no records.")
    shared, count, failed = explainer.prepare(usual), 0, []
    tell(shared)
    for number, line in chain([first], lines):
        count += 1
        try:
            result = explainer.explain(request_of(record_of(line), usual))
        except TokenfieldsError as error:
            failed.append(number)
            tell([error.message], f"{file}, line {number:,}: ")
            if as_json:
                emit(json.dumps({"line": number, "error": worded(error.message, as_flag)}) + "\n")
            continue
        tell((note for note in result.notes if note not in shared), f"{file}, line {number:,}: ")
        emit(
            json.dumps(result.as_json(links, line=number)) + "\n"
            if as_json
            else _brief(result, number, links)
        )
    if failed:
        listed = ", ".join(f"{number:,}" for number in failed[:8]) + " and others" * (len(failed) > 8)
        where = f"line{'s' * (len(failed) > 1)} {listed}"
        raise TokenfieldsError(f"{len(failed):,} of {count:,} records could not be explained: {where}.")


def _brief(result: Explanation, number: int, links: bool) -> str:
    position, view = result.positions[result.at], result.path_view()
    read = whole_characters("".join(result.labels[: result.at + 2]))
    quotation = visible(read if len(read) <= _QUOTED else "…" + read[1 - _QUOTED :])
    pick = choice_name(result.labels, result.at, position.winner_token)
    lines = [f"Line {number:,}: {quotation} → {pick} ({percent(position.probability)})"]
    if view:
        lines.append(view["answers"][0])
    if links:
        lines.append(position.link)
    return "\n  ".join(lines) + "\n"
