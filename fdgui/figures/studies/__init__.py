"""Figures and tables for a complete or partial study."""
