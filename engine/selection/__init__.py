"""Model selection: the principle interface, candidate paths and cross-validation."""
