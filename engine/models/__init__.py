"""The interfaces of models and families, and the losses, kernels and bases that they share."""
