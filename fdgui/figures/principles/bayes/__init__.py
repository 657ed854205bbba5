"""Figures for Bayesian inference."""
