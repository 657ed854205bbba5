"""The side pane's tabs. Their `draw` functions receive only frozen data."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .interaction import Plot


class Tab[Context](NamedTuple):
    """A tab that draws results which its context already holds."""

    key: str
    title: str  # a word or two
    draw: Callable[[Context], Sequence[Plot]]  # stacked from top to bottom
    is_applicable: Callable[[Context], bool] = lambda context: True


class ComputedTab[Context, Source, Data](NamedTuple):
    """A tab that needs more fits. `compute`, from `engine.diagnostics`, runs if it is selected."""

    key: str
    title: str
    compute: Callable[[Source], Data]
    draw: Callable[[Context, Data], Sequence[Plot]]
    is_applicable: Callable[[Context], bool] = lambda context: True


type AnyTab[Context, Source] = Tab[Context] | ComputedTab[Context, Source, Any]
