"""Learning from finite data: sources, model families, losses and inductive principles."""
