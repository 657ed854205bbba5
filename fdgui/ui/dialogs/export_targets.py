"""What the Export dialog can export. The menus import this without loading the exporter."""

# Any other export target is a file format, and means a directory with a file per scene.
FIGURE_TARGET = "figure"
GIF_TARGET = "gif"
PAGES_TARGET = "pages"
