"""The registry of kinds, the experiment config, and the runner that evaluates it."""
