"""Inductive principles. They depend on family capabilities, never on a concrete family."""
