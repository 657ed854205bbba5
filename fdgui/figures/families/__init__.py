"""Overlays, equations and tabs that are specific to a model family."""
