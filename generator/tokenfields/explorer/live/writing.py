"""Let a live model add a token to the reader's text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, TypedDict

from tokenfields.explorer.live import quantities as live
from tokenfields.formats.characters import whole_characters
from tokenfields.formats.settings import LONGEST_TEXT
from tokenfields.formats.tokens import padding_label

if TYPE_CHECKING:
    from tokenfields.explorer.scene import Scene

_STRAY_BYTE = "<0x[89A-F][0-9A-F]>"
_MOST_BYTES = 4


class Written(TypedDict):
    """What to add to the text, or in a chat to the reply. It is empty if `ending` says why nothing can be."""

    text: str
    ending: str


#: The text that was last written, with the ids as the model chose them. Its tokenizer may cut it otherwise.
_last: tuple[object, list[int]] = (None, [])


def write(scene: Scene, token: int | None) -> Written:
    """Write this token, or else the greedy one. If it starts a character, the model finishes that."""
    global _last
    s, given, scorer = scene.settings, live.given(scene), scene.get(live.scorer)
    model, before = given.model, s.reply if s.chat else s.text
    whose = given.name, given.revision, s.chat and s.text
    ids = list(_last[1] if token is None and _last[0] == (whose, before) else scene.get(live.tokens).ids)
    added = ""
    for _ in range(_MOST_BYTES):
        if len(ids) >= model.transformer.shape.context:
            return {"text": "", "ending": f"The text has reached the limit of {len(ids):,} tokens."}
        ids.append(model.against(scorer, ids, len(ids) - 1, ())["winner"] if token is None else token)
        if token is None and ids[-1] in model.stops:
            return {"text": "", "ending": "The model ends its text here."}
        added, token = whole_characters(added + model.tokenizer.labels[ids[-1]]), None
        if not re.search(f"{_STRAY_BYTE}$", added):
            break
    added = re.sub(_STRAY_BYTE, "\ufffd", added)
    if not added or added == padding_label(ids[-1]):
        return {"text": "", "ending": "That row has no token, so it cannot be written."}
    if len(before + added) > LONGEST_TEXT:
        return {"text": "", "ending": f"The text has reached the limit of {LONGEST_TEXT:,} characters."}
    _last = (whose, before + added), ids
    return {"text": added, "ending": ""}
