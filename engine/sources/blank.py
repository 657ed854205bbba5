"""An empty data source, to which the user adds points by drawing."""

from typing import Annotated, Literal, Self

import numpy as np

from engine.core.config import Param
from engine.core.random_streams import RandomStreams
from engine.core.sample import TASKS, ColumnNames, Sample, SampleShape, Task

from .base import DataSource


class BlankSource(DataSource, tag="blank"):
    """An empty plot to draw points on. The distribution is unknown, so true risk is estimated."""

    title = "Draw your own"
    tasks = TASKS

    inputs: Annotated[Literal[1, 2], Param(help="Points on a line, or in a plane.")] = 1

    @classmethod
    def build_default(cls, task: Task) -> Self:
        return cls(inputs=1 if task in ("regression", "density") else 2)

    def format_caption(self) -> str:
        return "Drawn by hand"

    def get_shape(self, task: Task) -> SampleShape:
        return SampleShape(task, 0, self.inputs, 2 * (task == "classification"))

    def draw_sample(self, task: Task, streams: RandomStreams) -> Sample:
        class_count = self.get_shape(task).class_count
        y = np.zeros(0, np.intp if class_count else float)
        names = ColumnNames.build_default(self.inputs, class_count)
        return Sample(task, np.zeros((0, self.inputs)), y, names)
