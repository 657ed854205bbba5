"""The display options of a scene, and the parts that it can hide."""

from typing import Annotated, Literal, get_args

from engine.core.config import Config, Param, Vector
from engine.core.sample import MAX_ENCODED_INPUTS, SampleShape, Task
from engine.experiments.experiment import MAX_LEARNERS

from .annotations import MAX_PANELS, AxisLimits, SideZoom, validate_axis_limits
from .panel_values import PanelValue

MAX_SIDE_ZOOMS = 50

Part = Literal[
    "sample", "fits", "truth", "annotations", "side", "formula", "table", "legend", "sidebar"
]
PARTS: tuple[Part, ...] = get_args(Part)


class ViewConfig(Config):
    """Display options of the plots, which do not affect any result."""

    truth: Annotated[bool, Param(help="Show what generated the data (T).")] = True
    hidden: Annotated[
        tuple[Part, ...],
        Param(items=(0, len(PARTS)), hidden=True, help="The parts that are not shown."),
    ] = ()
    step: (
        Annotated[
            int,
            Param(
                0,
                len(PARTS),
                hidden=True,
                help="How many of the parts in `reveal` have appeared; by default, all.",
            ),
        ]
        | None
    ) = None
    residuals: Annotated[
        bool, Param(help="Join each point to what the selected learner makes of it.")
    ] = False
    errors: Annotated[
        bool,
        Param(label="Misclassified", help="Ring the points that the selected learner gets wrong."),
    ] = True
    posterior: Annotated[
        bool, Param(help="Shade the plane by the selected learner's class probabilities.")
    ] = True
    cdf: Annotated[
        bool, Param(label="Cumulative", help="Show distribution functions, with the empirical one.")
    ] = False
    rug: Annotated[bool, Param(help="Mark each point along the axis.")] = True
    parts: Annotated[
        bool, Param(help="Show the pieces that the selected learner's fit is made of.")
    ] = False
    band: Annotated[
        bool, Param(help="Shade where the posterior expects 95% of new points to fall.")
    ] = True
    draws: Annotated[
        Literal["posterior", "prior", "none"],
        Param(help="Show functions drawn at random from the posterior, or from the prior."),
    ] = "posterior"
    surface: Annotated[
        Literal["fit", "truth", "error"],
        Param(
            label="Heat map",
            help="Which function of the two inputs is shown in colour, or as the surface in 3-D.",
            options={"fit": "Fit f", "truth": "Truth g", "error": "Error f − g"},
        ),
    ] = "fit"
    along: Annotated[
        tuple[str, ...],
        Param(
            items=(0, 2),
            hidden=True,
            help="The one or two columns that a fit of many inputs is plotted along. By default, "
            "those that say most about the output, or else the principal plane.",
        ),
    ] = ()
    projection: Annotated[
        Literal["2d", "3d"],
        Param(
            label="3-D",
            hidden=True,
            help="Show a function of two inputs or two parameters as a surface. Drag to rotate it.",
        ),
    ] = "2d"
    azimuth: Annotated[
        float, Param(-180, 180, hidden=True, help="The rotation of a 3-D plot, in degrees.")
    ] = 30.0
    elevation: Annotated[
        float, Param(0, 90, hidden=True, help="The angle that a 3-D plot is seen from, in degrees.")
    ] = 28.0
    handles: Annotated[
        bool,
        Param(hidden=True, help="Show handles that move and stretch Gaussians, in the window."),
    ] = False
    repeat: Annotated[
        bool, Param(hidden=True, help="Show the experiment repeated, as its `study` says.")
    ] = False
    layout: (
        Annotated[
            Literal["overlay", "grid"],
            Param(
                hidden=True,
                help="Whether the learners share one plot or get a panel each. By default they "
                "get a panel each where an overlay would be unreadable.",
            ),
        ]
        | None
    ) = None
    vary: Annotated[
        str,
        Param(
            items=(0, 200),
            hidden=True,
            help="The path of a setting that differs between panels; `seed` gives fresh samples.",
        ),
    ] = ""
    values: Annotated[
        tuple[PanelValue, ...],
        Param(items=(0, MAX_PANELS), hidden=True, help="The value of `vary` in each panel."),
    ] = ()
    panel: Annotated[
        int, Param(0, MAX_PANELS - 1, hidden=True, help="The selected one of `values`, from 0.")
    ] = 0
    learner: Annotated[
        int, Param(0, MAX_LEARNERS - 1, hidden=True, help="The selected learner, from 0.")
    ] = 0
    picture: Annotated[
        str, Param(hidden=True, help="Which of the principle's pictures is shown beside the fit.")
    ] = ""
    candidate: (
        Annotated[int, Param(0, hidden=True, help="The candidate or step to show, from 0.")] | None
    ) = None
    weight: (
        Annotated[int, Param(0, hidden=True, help="The weight to show the posterior of.")] | None
    ) = None
    parameters: (
        Annotated[Vector, Param(items=(2, 2), hidden=True, help="Parameters to show the fit at.")]
        | None
    ) = None
    query: (
        Annotated[
            Vector,
            Param(
                items=(1, MAX_ENCODED_INPUTS), hidden=True, help="The query point of a local fit."
            ),
        ]
        | None
    ) = None
    x: AxisLimits | None = None
    y: AxisLimits | None = None
    log_risk: (
        Annotated[
            bool,
            Param(
                hidden=True,
                help="Whether risk axes are logarithmic; by default, if they span decades.",
            ),
        ]
        | None
    ) = None
    side_zooms: Annotated[
        tuple[SideZoom, ...],
        Param(items=(0, MAX_SIDE_ZOOMS), hidden=True, help="The ranges of zoomed side plots."),
    ] = ()

    def __post_init__(self) -> None:
        validate_axis_limits(self.x, self.y)

    @staticmethod
    def supports_3d(task: Task, input_count: int) -> bool:
        """Return whether the main plot shows a function of two inputs."""
        return input_count == 2 and task != "quantization"

    def is_3d(self, task: Task, input_count: int) -> bool:
        """Return whether the main plot is 3-D. A side plot may be so even if it is not."""
        return self.projection == "3d" and self.supports_3d(task, input_count)

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        is_univariate = shape.input_count == 1
        active_fields = {
            "regression": {"residuals"} if is_univariate else {"surface"},
            "classification": {"errors", "posterior"},
            "density": {"cdf", "rug"} if is_univariate else set(),
            "quantization": set() if is_univariate else {"residuals"},
        }[shape.task]
        if self.is_3d(shape.task, shape.input_count):
            active_fields = {"surface", "residuals"} if shape.task == "regression" else {"surface"}
        return set(self.__struct_fields__) - active_fields - {"truth"}
