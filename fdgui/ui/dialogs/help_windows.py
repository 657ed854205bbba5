"""The glossary and the manual, in windows that stay open beside the main one."""

import re
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from fdgui.document.glossary import GlossaryEntry, search_glossary

from .prompts import resize_within_screen

# Users' pages in reading order. The other pages follow alphabetically.
_FIRST_PAGES = (
    *("tour", "window", "grids", "studies", "data", "documents", "export", "teaching", "homework"),
    *("principles", "methods", "scripting", "reference", "install"),
)


class HelpWindow(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._browser = QTextBrowser(openLinks=False)
        self._browser.setObjectName(f"{title.lower()}.text")
        self._browser.setAccessibleName(title)
        self._browser.document().setDocumentMargin(12)
        self._search_edit = QLineEdit(clearButtonEnabled=True)
        self._search_edit.setObjectName(f"{title.lower()}.search")
        self._search_edit.setAccessibleName(f"Search the {title.lower()}")

    def bring_to_front(self) -> None:
        self.show()
        self.raise_()
        self.activateWindow()


class GlossaryWindow(HelpWindow):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Glossary")
        self._search_edit.setPlaceholderText("Find a term or symbol")
        self._search_edit.textChanged.connect(
            lambda query: self._write_entries(search_glossary(query))
        )
        self._browser.anchorClicked.connect(lambda: self.show_entries(()))
        layout, line_height = QVBoxLayout(self), self.fontMetrics().height()
        layout.addWidget(self._search_edit)
        layout.addWidget(self._browser)
        resize_within_screen(self, 30 * line_height, 28 * line_height)

    def show_entries(self, entries: Sequence[GlossaryEntry]) -> None:
        """Show `entries`, or the whole glossary if there are none."""
        with QSignalBlocker(self._search_edit):
            self._search_edit.clear()
        footer = '<p><a href="all">All terms</a></p>' * bool(entries)
        self._write_entries(entries or search_glossary(""), footer)
        self.bring_to_front()

    def _write_entries(self, entries: Sequence[GlossaryEntry], footer: str = "") -> None:
        html = "".join(map(_format_entry, entries)) or "<p>No entry has that text.</p>"
        self._browser.setHtml(html + footer)


def _format_entry(entry: GlossaryEntry) -> str:
    symbols = (symbol.replace("ₑₘₚ", "_emp") for symbol in entry.symbols if symbol != entry.term)
    symbol_html = re.sub(r"_(\w+)", r"<sub>\1</sub>", escape(", ".join(dict.fromkeys(symbols))))
    synonym_html = f" <i>Related: {escape(', '.join(entry.synonyms))}.</i>" * bool(entry.synonyms)
    return (
        f"<p><b>{escape(entry.term)}</b>&emsp;{symbol_html}<br>{escape(entry.definition)}"
        f"{synonym_html}</p>"
    )


def find_manual_directory() -> Path:
    """Return the wheel's copy of `docs`, or in a source checkout `docs` itself."""
    assets_directory = Path(str(files("fdgui_assets")))
    packaged_directory = assets_directory / "manual"
    return (
        packaged_directory if packaged_directory.is_dir() else assets_directory.parents[1] / "docs"
    )


class ManualWindow(HelpWindow):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Manual")
        self._directory = find_manual_directory()
        paths = {path.stem: path for path in sorted(self._directory.glob("*.md"))}
        names = [name for name in dict.fromkeys([*_FIRST_PAGES, *paths]) if name in paths]
        self._pages = {f"{name}.md": paths[name].read_text("utf-8") for name in names}
        self._page_list, line_height = QListWidget(), self.fontMetrics().height()
        self._page_list.setObjectName("manual.pages")
        self._page_list.setAccessibleName("Pages")
        self._page_list.setWordWrap(True)
        self._page_list.setSpacing(2)
        self._page_list.addItems([t.partition("\n")[0].lstrip("# ") for t in self._pages.values()])
        self._search_edit.setPlaceholderText("Search")
        page_layout, layout = QVBoxLayout(), QHBoxLayout(self)
        for widget in (self._search_edit, self._page_list):
            widget.setFixedWidth(12 * line_height)
            page_layout.addWidget(widget)
        layout.addLayout(page_layout)
        layout.addWidget(self._browser)
        resize_within_screen(self, 62 * line_height, 42 * line_height)
        self._page_list.currentRowChanged.connect(self._show_page)
        self._browser.anchorClicked.connect(self._follow_link)
        self._search_edit.textChanged.connect(self._filter_pages)
        self._search_edit.returnPressed.connect(self._find_next_match)
        self._page_list.setCurrentRow(0)

    def _show_page(self, row: int) -> None:
        from markdown_it import MarkdownIt

        if row < 0:
            return
        parser = MarkdownIt("commonmark", {"html": False}).enable("table")
        html = parser.render(list(self._pages.values())[row])
        html = re.sub(r"<(h\d)>(.*?)</h\d>", _add_heading_anchor, html)
        html = re.sub(r'<a href="(?:\.\./|\w+:)[^"]*">(.*?)</a>', r"\1", html)  # not in the manual
        html = html.replace(
            "<table>", '<table border=1 cellpadding=4 style="border-collapse:collapse">'
        )
        html = html.replace("<pre>", '<pre style="white-space:pre-wrap; margin-left:16px">')
        self._browser.setHtml(html)
        for name in re.findall(r'<img src="([^"]+)"', html):
            self._add_scaled_image(name)
        self._find_next_match()

    def _add_scaled_image(self, name: str) -> None:
        if (image := QImage(str(self._directory / name))).isNull():
            return
        pixel_ratio, document = self.devicePixelRatioF(), self._browser.document()
        max_width = (self.width() - self._page_list.width() - 80) * pixel_ratio
        width = max(1, min(image.width(), round(max_width)))
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(pixel_ratio)
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
        document.markContentsDirty(0, document.characterCount())

    def _follow_link(self, url: QUrl) -> None:
        if url.path() in self._pages:
            self._search_edit.clear()
            self._page_list.setCurrentRow(list(self._pages).index(url.path()))
        if url.hasFragment():
            self._browser.scrollToAnchor(url.fragment())

    def _filter_pages(self, query: str) -> None:
        matches = [query.casefold() in text.casefold() for text in self._pages.values()]
        for row, is_match in enumerate(matches):
            self._page_list.setRowHidden(row, not is_match)
        if any(matches) and not matches[self._page_list.currentRow()]:
            self._page_list.setCurrentRow(matches.index(True))
        else:
            self._browser.moveCursor(self._browser.textCursor().MoveOperation.Start)
            self._find_next_match()

    def _find_next_match(self) -> None:
        if (query := self._search_edit.text()) and not self._browser.find(query):
            self._browser.moveCursor(self._browser.textCursor().MoveOperation.Start)
            self._browser.find(query)


def _add_heading_anchor(match: re.Match[str]) -> str:
    tag, content = match.groups()
    anchor = re.sub(r"<[^>]+>|&\w+;|[^\w -]", "", content).lower().replace(" ", "-")
    return f'<{tag}><a name="{anchor}">{content}</a></{tag}>'
