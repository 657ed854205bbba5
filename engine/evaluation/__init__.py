"""Empirical, true and cross-validated risks of fitted models."""
