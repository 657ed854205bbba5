"""Add the scene's annotations to the main plot's panels."""

from fdgui.document.annotations import Annotation
from fdgui.document.schema import Scene

from .inline_tex import mark_tex
from .marks import FigureAnnotation
from .plot_grid import InteractiveGrid


def add_annotations(content: InteractiveGrid, scene: Scene) -> InteractiveGrid:
    """Return `content` with each annotation in its panel, or in all of them if it names none.

    The last panel also shows those of panels that do not exist, so that none is unreachable.
    """
    if not (scene.annotations and scene.is_shown("annotations")):
        return content
    plots = content.list_plots()
    annotations: list[list[FigureAnnotation]] = [[] for _ in plots]
    for index, annotation in enumerate(scene.annotations):
        converted, panel = _convert_annotation(annotation, index), annotation.panel
        for target in annotations if panel is None else [annotations[min(panel, len(plots) - 1)]]:
            target.append(converted)
    pairs = zip(plots, annotations, strict=True)
    return content.with_plots([plot.with_figure(annotations=tuple(items)) for plot, items in pairs])


def _convert_annotation(annotation: Annotation, scene_index: int) -> FigureAnnotation:
    x, y, text_x, text_y = annotation.x, annotation.y, annotation.text_x, annotation.text_y
    text_position = None
    if annotation.kind == "text":
        text_position = x, y
    elif (text_x, text_y) != (None, None):
        text_position = x if text_x is None else text_x, y if text_y is None else text_y
    text = mark_tex(annotation.text.strip())
    return FigureAnnotation(scene_index, annotation.kind, text, (x, y), text_position)
