"""Plots and formula terms that several principles share."""
