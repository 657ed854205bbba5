"""Renders figures to a pyqtgraph scene, for both the screen and exported files."""
