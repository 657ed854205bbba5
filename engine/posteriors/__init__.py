"""Bayesian posterior distributions over a family's parameters."""
