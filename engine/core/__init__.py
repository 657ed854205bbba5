"""Samples, configuration, random streams, caching and progress: used by every other package."""
