"""Read the shapes of JSON that hold a vocabulary: rows, records, named arrays, mappings and the report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tokenfields import versions
from tokenfields.errors import TokenfieldsError
from tokenfields.geometry.arrays import Floats
from tokenfields.tables import names
from tokenfields.tables.column_roles import Grid, interpret
from tokenfields.tables.key_roles import (
    Form,
    choose_keys,
    column_keys,
    has_a_column_per_token,
    keys_beside_columns,
)
from tokenfields.tables.limits import check_shape, too_many_tokens
from tokenfields.tables.numerals import is_number, parse_columns
from tokenfields.tables.states import states_key, wanted_key
from tokenfields.tables.table import DraftTable, Intake, row_name
from tokenfields.text import excerpt

#: More fields than a record plausibly has.
_MAX_FIELDS = 64


def read_document(document: Any, intake: Intake) -> DraftTable:
    if isinstance(document, list):
        if intake.wants_states and document and isinstance(document[0], list) and _is_text(document[0]):
            return DraftTable(_states(document), are_states=True)
        return _from_list(document, intake)
    if isinstance(document.get("format"), int | float) or {"format", "settings"} <= document.keys():
        return _from_report(document, intake)
    widths = {name: _innermost_length(value) for name, value in document.items()}
    if intake.wants_states and (key := wanted_key(widths)):
        return DraftTable(_states(document[key]), are_states=names.key(key) in names.STATES)
    key = states_key(widths)
    draft = _from_object({name: value for name, value in document.items() if name != key}, intake)
    return draft if key is None else replace(draft, states=(key, _states(document[key])))


def _states(value: Any) -> Floats:
    """Read a list of states, or a list of texts that each have one."""
    states = list(value.values()) if isinstance(value, dict) else value
    if _form(states[0]) == "matrix":
        states = [state for text in states for state in (text if isinstance(text, list) else [text])]
    _check_rows(states, noun="State")
    columns = list(zip(*states, strict=True))
    return parse_columns(columns, lambda row, index: f"{row_name(row, 'State')}, column {index + 1}", "")


def _is_text(items: list[Any]) -> bool:
    """Tell whether this is one text's list of states, and not a single state or a label beside its row."""
    return bool(items) and all(isinstance(item, list) for item in items)


def _innermost_length(value: Any) -> int | None:
    """Return the width of a matrix, or of a list of matrices, judged by its first row."""
    length = None
    for _ in range(2):
        if _form(value) == "matrix":
            value = next(iter(value.values() if isinstance(value, dict) else value))
            length = len(value) if isinstance(value, list | dict) else None
    return length


def _from_report(document: dict[str, Any], intake: Intake) -> DraftTable:
    versions.check_version("This report", document["format"], versions.REPORT)
    tokens = document.get("tokens")
    if not isinstance(tokens, list):
        raise TokenfieldsError("The report has no list of tokens.")
    check_shape((len(tokens), 3), wide=False)
    for row, token in enumerate(tokens):
        if not (
            isinstance(token, dict) and isinstance(token.get("point"), list) and len(token["point"]) == 3
        ):
            raise TokenfieldsError(f"{row_name(row)} of the report's tokens has no point of 3 numbers.")
        if token.get("id", row) != row:
            raise TokenfieldsError(
                f"{row_name(row)} of the report's tokens has id {excerpt(token['id'])}. "
                "A report lists its tokens in id order, from 0."
            )
    labels, bias = ([token.get(key) for token in tokens] for key in ("label", "bias"))
    has_labels, has_bias = (any(value is not None for value in values) for values in (labels, bias))
    intake.understood.append("from a report with a bias" if has_bias else "from a report")
    points = _matrix([token["point"] for token in tokens], intake)
    biases = _vector(bias, "bias") if has_bias else None
    return DraftTable(points, labels if has_labels else None, biases, document=document)


def _from_list(items: list[Any], intake: Intake) -> DraftTable:
    if len(items) > intake.max_tokens + 1:
        raise too_many_tokens(len(items), intake.max_tokens)
    if not items or not isinstance(items[0], list | dict):
        check_shape((len(items),), intake.wide)
    if isinstance(items[0], dict):
        return _from_records(items, intake)
    _check_rows(items)
    first = items[0]
    if all(type(cell) in (int, float) for cell in first):
        return DraftTable(_matrix(items, intake))
    if len(first) == 2 and isinstance(first[1], list):
        intake.understood.append("labels from column 1")
        return DraftTable(_matrix([row[1] for row in items], intake), [row[0] for row in items])
    if len(first) > _MAX_FIELDS:
        check_shape((len(items), len(first) - isinstance(first[0], str)), intake.wide)
    if all(isinstance(cell, str) and not is_number(cell) for cell in first):
        return _from_columns(first, list(zip(*items[1:], strict=True)), intake)
    return _from_columns(None, list(zip(*items, strict=True)), intake)


def _from_columns(
    header: Sequence[str] | None, columns: Sequence[Sequence[Any]], intake: Intake
) -> DraftTable:
    if not columns or not columns[0]:
        check_shape((0,), intake.wide)
    return interpret(Grid(header, columns), intake)


def _from_records(records: list[Any], intake: Intake) -> DraftTable:
    """Read objects with one key per column, or with the whole row under one key."""
    fields: dict[str, Any] = {}
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise TokenfieldsError(f"{row_name(row)} is “{excerpt(record)}”, but row 1 is an object.")
        if not record.keys() <= fields.keys():
            fields |= record
        if len(fields) > _MAX_FIELDS:
            raise TokenfieldsError(
                f"The records have over {_MAX_FIELDS} keys. Put each row's numbers in one list, named row."
            )
    columns = {name: [record.get(name) for record in records] for name in fields}
    if any(isinstance(value, list) for value in fields.values()) and not _has_axes(fields):
        return _from_arrays(columns, intake, by_token=True)
    return _from_columns(list(columns), list(columns.values()), intake)


def _from_object(document: dict[str, Any], intake: Intake) -> DraftTable:
    values = list(document.values())
    if _is_mapping(document):
        intake.understood.append("labels from the keys")
        if "gain" in document:
            intake.remarks.append("the key “gain” read as a token")
        return DraftTable(_matrix(values, intake), list(document))
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _from_split(document, intake)
    if values and all(isinstance(value, dict) for value in values):
        if _has_axes(values[0]) and not _has_axes(document):
            return _with_index(_from_records(values, intake), list(document), intake)
        if _has_axes(document) and all(value.keys() == values[0].keys() for value in values):
            columns = {name: [value[key] for key in values[0]] for name, value in document.items()}
            return _with_index(_from_object(columns, intake), list(values[0]), intake)
    if _has_axes({name: value for name, value in document.items() if _form(value) == "numbers"}):
        return _from_named_columns(document, intake)
    return _from_arrays({name: value for name, value in document.items() if value is not None}, intake)


def _has_axes(entries: dict[str, Any]) -> bool:
    """Tell whether keys name columns: most are known or numbered, and three are coordinates."""
    if len(entries) > _MAX_FIELDS:
        return False
    plain = [names.normal(name) for name in entries]
    axes = sum(name in names.AXES or names.numbered(name) is not None for name in plain)
    return axes >= 3 and 2 * sum(name.isdigit() or names.is_known(name) for name in plain) > len(plain)


def _is_mapping(document: dict[str, Any]) -> bool:
    """Recognise {"the": [0.1, 0.2, 0.3], …}, unless every key names a column."""
    if not document or not all(_form(value) == "numbers" for value in document.values()):
        return False
    if not _has_axes(document):
        return len(document) > 1 or names.key(next(iter(document))) not in (*names.HEAD, *names.MATRIX)
    if len(next(iter(document.values()))) not in (3, 4):
        return False
    return (len(document) > 4 and all(name.isdigit() for name in document)) or not all(
        name.isdigit() or names.is_known(name) or names.key(name) in names.GAIN for name in document
    )


def _from_split(document: dict[str, Any], intake: Intake) -> DraftTable:
    """Read what pandas writes with orient="split"."""
    header = [str(name) for name in document["columns"]]
    _check_rows(document["data"], len(header))
    if len(header) > _MAX_FIELDS:
        check_shape((len(document["data"]), len(header)), intake.wide)
    draft = _from_columns(header, list(zip(*document["data"], strict=True)), intake)
    index = document.get("index")
    return _with_index(draft, index, intake) if isinstance(index, list) else draft


def _with_index(draft: DraftTable, index: list[Any], intake: Intake) -> DraftTable:
    """A data frame's index is its labels, if it has no others and the index does not merely count."""
    if draft.labels is not None or [str(key) for key in index] == [str(row) for row in range(len(index))]:
        return draft
    if draft.sorted_by_id:
        raise TokenfieldsError("The rows have both keys and unsorted ids. Give each row a label instead.")
    intake.understood.append("labels from the index")
    return replace(draft, labels=index)


def _from_named_columns(document: dict[str, Any], intake: Intake) -> DraftTable:
    """Read {"x": […], "y": […], "z": […]}, perhaps with a gain beside the columns."""
    shapes = {name: (len(value),) if isinstance(value, list) else () for name, value in document.items()}
    columns = {name: document[name] for name in column_keys(shapes)}
    (first, count), *others = ((name, len(column)) for name, column in columns.items())
    for name, length in others:
        if length != count:
            raise TokenfieldsError(
                f"The key {excerpt(name)} has {length:,} values, but {excerpt(first)} has {count:,}."
            )
    draft = _from_columns(list(columns), list(columns.values()), intake)
    return _with_norm(draft, document, *keys_beside_columns(shapes, intake))


def _with_norm(draft: DraftTable, document: dict[str, Any], gain: str | None, bias: str | None) -> DraftTable:
    return replace(
        draft,
        gain=draft.gain if gain is None else _vector(document[gain], "gain"),
        norm_bias=draft.norm_bias if bias is None else _vector(document[bias], "norm's bias"),
    )


def _from_arrays(document: dict[str, Any], intake: Intake, by_token: bool = False) -> DraftTable:
    """Read {"rows": …, "labels": …, "bias": …, "gain": …}, where the rows may have any shape."""
    shapes = {name: _shape(value) for name, value in document.items()}
    keys = choose_keys({name: _form(value) for name, value in document.items()}, shapes, intake)
    rows = document[keys.rows]
    if not isinstance(rows, list | dict):
        raise TokenfieldsError(f"The key {excerpt(keys.rows)} holds “{excerpt(rows)}”, not a list of rows.")
    if not by_token and isinstance(rows, list) and has_a_column_per_token(keys, shapes, intake):
        _check_rows(rows)
        check_shape(shapes[keys.rows][::-1], intake.wide)
        rows = list(map(list, zip(*rows, strict=True)))
    draft = _from_list(rows, intake) if isinstance(rows, list) else _from_object(rows, intake)
    for role, key in zip(keys._fields[1:], keys[1:], strict=True):
        if key is not None and getattr(draft, role) is not None:
            raise TokenfieldsError(f"Both the rows and the key {excerpt(key)} give the {role}. Keep one.")
    if draft.sorted_by_id and (keys.labels or keys.bias):
        raise TokenfieldsError(
            "The rows have unsorted ids, so the lists beside them could be in either order."
        )
    return replace(
        _with_norm(draft, document, keys.gain, keys.norm_bias),
        labels=draft.labels if keys.labels is None else _labels(document[keys.labels]),
        bias=draft.bias if keys.bias is None else _vector(document[keys.bias], "bias"),
    )


def _shape(value: Any) -> tuple[int, ...]:
    """Return a shape, which has two sides for a plain matrix of numbers, judged by its first row."""
    if not isinstance(value, list | dict):
        return ()
    first = value[0] if isinstance(value, list) and value else None
    is_plain = isinstance(first, list) and all(type(cell) in (int, float) for cell in first)
    return (len(value), len(first)) if first and is_plain else (len(value),)


def _form(value: Any) -> Form:
    if isinstance(value, dict) and value:
        first = next(iter(value.values()))
        if isinstance(first, list) and len(first) >= 3 and all(isinstance(v, list) for v in value.values()):
            return "matrix"
        is_lookup = all(type(item) is int for item in value.values()) or all(map(str.isdigit, value))
        return "objects" if is_lookup else "other"
    if not isinstance(value, list) or not value:
        return "other"
    first = next((item for item in value if item is not None), None)
    return "matrix" if isinstance(first, list | dict) else "strings" if isinstance(first, str) else "numbers"


def _labels(value: Any) -> Any:
    """Read labels from a list, or from a tokenizer's {"the": 0, …} or {"0": "the", …}."""
    if not isinstance(value, dict):
        return value
    ids = [str(row) for row in range(len(value))]
    by_id = value if isinstance(next(iter(value.values())), str) else {str(v): k for k, v in value.items()}
    if by_id.keys() != set(ids):
        raise TokenfieldsError(f"The ids of the labels must be 0 to {len(ids) - 1:,}, each used once.")
    return [by_id[key] for key in ids]


def _check_rows(rows: list[Any], width: int | None = None, noun: str = "Row") -> None:
    expected = f"{noun.lower()} 1 has" if width is None else "the header has"
    for row, cells in enumerate(rows):
        if not isinstance(cells, list):
            raise TokenfieldsError(f"{row_name(row, noun)} is “{excerpt(cells)}”, not a list of numbers.")
        width = len(cells) if width is None else width
        if len(cells) != width:
            raise TokenfieldsError(
                f"{row_name(row, noun)} has {len(cells):,} values, but {expected} {width:,}."
            )


def _matrix(rows: list[Any], intake: Intake) -> Floats:
    _check_rows(rows)
    check_shape((len(rows), len(rows[0])), intake.wide)
    columns = list(zip(*rows, strict=True))
    return parse_columns(columns, lambda row, index: f"{row_name(row)}, column {index + 1}", "")


def _vector(values: Any, name: str) -> Floats:
    if not isinstance(values, list):
        raise TokenfieldsError(f"The {name} is “{excerpt(values)}”, not a list of numbers.")
    return parse_columns([values], lambda row, _: row_name(row, f"In the {name}, value"), "")[:, 0]
