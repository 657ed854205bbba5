"""Preview, copy and save the current scene or document for the Export dialog."""

import os
from copy import replace
from functools import partial
from pathlib import Path

import msgspec
from PySide6.QtCore import QPoint, QRectF
from PySide6.QtGui import QGuiApplication, QImage, QPainter
from PySide6.QtWidgets import QWidget

from engine.core.errors import Refusal
from engine.core.progress import Cancelled
from fdgui.document.schema import Document
from fdgui.export import files
from fdgui.export.animation import Animation
from fdgui.export.content import ExportContent
from fdgui.export.formats import render_qimage
from fdgui.export.options import COLUMN_WIDTH_PIXELS, FILE_FORMATS, MAX_SIDE_LENGTH, ExportOptions
from fdgui.export.slide import ExportPage, Slide
from fdgui.storage.output_paths import InputFiles, check_output_paths
from fdgui.ui.app_storage import open_settings
from fdgui.ui.jobs.modal_job import open_job_runner

from .export_targets import FIGURE_TARGET, GIF_TARGET, PAGES_TARGET
from .prompts import confirm_action

_PROGRESS_DIALOG_DELAY = 0.4  # seconds: avoids flashing a dialog at each preview update


class ExportSettings(msgspec.Struct, frozen=True):
    options: ExportOptions = ExportOptions()
    is_window: bool = False

    @classmethod
    def load_last_used(cls) -> ExportSettings:
        stored_json = str(open_settings().value("export", "{}"))
        try:
            # Earlier releases stored `theme` under the key "paper".
            return msgspec.json.decode(stored_json.replace('"paper":', '"theme":'), type=cls)
        except msgspec.DecodeError:  # saved by another version
            return cls()

    def save_as_last_used(self) -> None:
        """Persist the settings, except `own_data`: consent to embed data covers one export."""
        persisted_settings = replace(self, options=replace(self.options, own_data=False))
        open_settings().setValue("export", msgspec.json.encode(persisted_settings).decode())


class WindowScreenshot:
    """The window, rendered at the largest scale that fits `options.size` at its aspect ratio."""

    def __init__(self, window: QWidget, options: ExportOptions) -> None:
        options.validate()
        self.options = replace(options, theme="light")
        width, height = (
            options.size
            if isinstance(options.size, tuple)
            else (COLUMN_WIDTH_PIXELS, MAX_SIDE_LENGTH)
        )
        zoom = min(width / window.width(), height / window.height())
        self.size = round(window.width() * zoom), round(window.height() * zoom)
        self._image = QImage(*self.size, QImage.Format.Format_RGB32)
        self._image.fill(window.palette().window().color())
        self._image.setDevicePixelRatio(zoom)
        window.render(self._image, QPoint())

    def paint(self, painter: QPainter) -> None:
        render_hints = QPainter.RenderHint
        painter.setRenderHints(
            render_hints.SmoothPixmapTransform | render_hints.LosslessImageRendering
        )
        painter.drawImage(QRectF(0, 0, *self.size), self._image)


class FigureExporter:
    """Exports the displayed content. Each method's `parent` owns the progress dialog."""

    def __init__(
        self,
        window: QWidget,
        document: Document,
        content: ExportContent,
        animation_parameters: dict[str, str],
        input_files: InputFiles,
    ) -> None:
        self._input_files = input_files
        self._window, self._document, self._content = window, document, content
        self.animation_parameters = animation_parameters
        self._animations = {
            path: Animation(content.scene, path, displayed_content=content)
            for path in animation_parameters
        }

    def suggest_file_name(self, target: str) -> str:
        is_scene = target in (FIGURE_TARGET, GIF_TARGET)
        return (
            (self._content.scene.title or "figure")
            if is_scene
            else self._document.title or "slides"
        )

    def has_user_data(self, target: str) -> bool:
        scenes = (
            (self._content.scene,)
            if target in (FIGURE_TARGET, GIF_TARGET)
            else self._document.scenes
        )
        return any(scene.strip_inactive_state().has_user_points for scene in scenes)

    def describe_export(self, target: str, export_settings: ExportSettings) -> str:
        """Return the facts about the export that the preview image does not show."""
        scene_count, options = len(self._document.scenes), export_settings.options
        if target == FIGURE_TARGET:
            lines = ["Drop a PNG or SVG on the window to open its scene again."]
        elif target == GIF_TARGET:
            lines = ["This is the middle frame. The axes hold still. A GIF is never transparent."]
        else:
            noun = "scenes" if scene_count > 1 else "scene"
            lines = [f"The document has {scene_count} {noun}. This is the current one."]
        if self.has_user_data(target):
            lines = [
                "Your points and their file's name will be readable in a PNG or SVG."
                if options.own_data
                else "Your points are drawn, but their numbers and their file's name are left out."
            ]
        if target == FIGURE_TARGET and self._content.warning:
            lines.append("The study has not finished, and the figure says so.")
        if options.plots == "both" and not self._content.has_side_plot:
            lines.append("This scene has no picture beside the fit.")
        return "\n\n".join(lines)

    def build_page(self, parent: QWidget, export_settings: ExportSettings) -> ExportPage:
        if not export_settings.is_window:
            with open_job_runner(
                parent, "Drawing the figure…", _PROGRESS_DIALOG_DELAY
            ) as job_runner:
                return Slide(self._content, export_settings.options, job_runner)
        if self.has_user_data(FIGURE_TARGET) and not export_settings.options.own_data:
            raise Refusal(
                "The window shows your data's name. To export it, tick “Include my data” "
                "in the Export dialog."
            )
        return WindowScreenshot(self._window, export_settings.options)

    def build_preview(
        self,
        parent: QWidget,
        target: str,
        export_settings: ExportSettings,
        animation_parameter: str,
    ) -> tuple[ExportPage, str]:
        """Return the preview page and the message to display beside it."""
        side_plot_warning = ""
        if target == GIF_TARGET:
            options = export_settings.options.without_transparency()
            with open_job_runner(parent, "Drawing a frame…", _PROGRESS_DIALOG_DELAY) as job_runner:
                frames, side_plot_warning = job_runner(
                    partial(self._animations[animation_parameter].build_frames, options, True)
                )
                slide = Slide(frames[-1], options, job_runner)
                for frame in frames[:2]:  # grow the margins to fit these frames too
                    slide.set_content(frame)
            page: ExportPage = slide
        else:
            page = self.build_page(parent, export_settings)
        font_size_warning = page.font_size_warning if isinstance(page, Slide) else ""
        messages = (
            font_size_warning,
            side_plot_warning,
            self.describe_export(target, export_settings),
        )
        return page, "\n\n".join(filter(None, messages))

    def copy_to_clipboard(self, parent: QWidget, export_settings: ExportSettings) -> str:
        page = self.build_page(parent, export_settings)
        QGuiApplication.clipboard().setImage(render_qimage(page))
        return self._append_caveat("Copied the figure, {} × {} pixels.".format(*page.size))

    def save_to_path(
        self,
        parent: QWidget,
        target: str,
        export_settings: ExportSettings,
        path: Path,
        animation_parameter: str,
    ) -> str:
        """Export `target` to `path` and return a status message."""
        scene, scenes = self._content.scene, dict(enumerate(self._document.scenes, 1))
        is_directory = target in FILE_FORMATS
        output_paths = (
            files.list_output_paths(path, scenes, target)
            if is_directory
            else files.list_deck_paths(path)
        )
        check_output_paths(output_paths, self._input_files)
        if not _confirm_overwrite(parent, [other for other in output_paths if other != path]):
            raise Cancelled
        page = self.build_page(parent, export_settings) if target == FIGURE_TARGET else None
        options = export_settings.options
        description, messages = path.name, list[str]()
        with open_job_runner(parent, f"Exporting {path.name}…") as job_runner:
            if page:
                files.save_page(page, scene, path, job_runner)
                return self._append_caveat(f"Exported {path.name}.")
            if target == GIF_TARGET:
                files.save_animation(
                    self._animations[animation_parameter],
                    options,
                    path,
                    job_runner,
                    messages.append,
                )
            elif target == PAGES_TARGET:
                title = self._document.title
                files.save_deck(scenes, options, path, job_runner, messages.append, title=title)
            else:
                file_count = len(
                    files.save_to_directory(
                        scenes, options, path, target, job_runner, messages.append
                    )
                )
                description = f"{file_count} figure{'s' * (file_count > 1)} to {description}"
        return " ".join(filter(None, [f"Exported {description}.", *messages]))

    def _append_caveat(self, text: str) -> str:
        return f"{text} {self._content.warning}." if self._content.warning else text


def _confirm_overwrite(parent: QWidget, paths: list[Path]) -> bool:
    """Return whether `paths` may be overwritten. A directory dialog does not ask this itself."""
    existing_names = [path.name for path in paths if os.path.lexists(path)]
    text = f"The folder already has {len(existing_names)} of these figures. Replace them?"
    return not existing_names or confirm_action(
        parent, text, "\n".join(existing_names[:8]), "Replace"
    )
