"""See how a language model's last layer divides hidden-state space among its tokens.

The names below load on first use, because this file also runs in the page and at every start of the command.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tokenfields.api import Probe, Pruning, areas, cells, fold, probe, prune
    from tokenfields.errors import TokenfieldsError
    from tokenfields.geometry.cells.diagram import Diagram
    from tokenfields.geometry.vocabulary import Vocabulary
    from tokenfields.head.borders import Flips
    from tokenfields.head.head import Head
    from tokenfields.models.analysis.analyze import analyze
    from tokenfields.models.analysis.options import AnalysisOptions
    from tokenfields.models.analysis.result import Analysis
    from tokenfields.models.comparing.fix_gauge import FixedModel, fix_gauge
    from tokenfields.models.model import Model
    from tokenfields.models.opening import load_head, open_model
    from tokenfields.models.pruning.prune import PrunedModel, prune_model
    from tokenfields.notebook.comparison import Comparison, compare
    from tokenfields.notebook.explanation import Explanation, explain
    from tokenfields.notebook.explorable import Explorable, show
    from tokenfields.tables import Table, read_file

__all__ = [
    "Analysis",
    "AnalysisOptions",
    "Comparison",
    "Diagram",
    "Explanation",
    "Explorable",
    "FixedModel",
    "Flips",
    "Head",
    "Model",
    "Probe",
    "PrunedModel",
    "Pruning",
    "Table",
    "TokenfieldsError",
    "Vocabulary",
    "analyze",
    "areas",
    "cells",
    "compare",
    "explain",
    "fix_gauge",
    "fold",
    "load_head",
    "open_model",
    "probe",
    "prune",
    "prune_model",
    "read_file",
    "show",
]

#: Any other name is in `api`.
_MODULES = {
    "errors": ["TokenfieldsError"],
    "head.borders": ["Flips"],
    "models.analysis.analyze": ["Analysis", "AnalysisOptions", "analyze"],
    "models.comparing.fix_gauge": ["FixedModel", "fix_gauge"],
    "models.opening": ["Model", "load_head", "open_model"],
    "models.pruning.prune": ["PrunedModel", "prune_model"],
    "notebook.comparison": ["Comparison", "compare"],
    "notebook.explorable": ["Explorable", "show"],
    "notebook.explanation": ["Explanation", "explain"],
    "tables": ["Table", "read_file"],
}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for one that loads on first use

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tokenfields' has no attribute {name!r}")
        module = next((module for module, names in _MODULES.items() if name in names), "api")
        return getattr(import_module(f".{module}", __name__), name)


def __dir__() -> list[str]:
    return __all__
