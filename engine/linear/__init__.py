"""Families that are linear in their parameters: design matrices, penalties and local fits."""
