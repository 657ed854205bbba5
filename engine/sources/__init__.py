"""Data sources: synthetic generators with a known ground truth, and real data."""
