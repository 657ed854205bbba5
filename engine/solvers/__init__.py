"""Numerical methods on plain arrays, shared by families and principles."""
