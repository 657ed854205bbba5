"""Renders 3-D figures in software, as depth-sorted polygons."""
