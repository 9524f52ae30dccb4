"""A figure that the prose points to, with its evidence and its numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tokenfields.explorer.files.library import bundled_letters
from tokenfields.explorer.parts import PARTS
from tokenfields.explorer.scene import Scene
from tokenfields.formats.settings import Settings
from tokenfields.page.story.evidence import Evidence


@dataclass(frozen=True)
class Claim:
    settings: dict[str, Any]
    evidence: Evidence

    @cached_property
    def scene(self) -> Scene:
        letters = bundled_letters()
        defaults = letters[vocab].defaults if (vocab := self.settings.get("vocab")) in letters else {}
        return Scene(Settings().changed(defaults | self.settings), {**letters})

    def part(self, name: str) -> Any:
        """A part of the figure's scene. The templates take every number in the prose from these."""
        return self.scene.get(PARTS[name])

    def but(self, **changes: Any) -> "Claim":
        return Claim(self.settings | changes, self.evidence)
