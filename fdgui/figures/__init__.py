"""Build figures from the engine's results. No Qt imports, so this can run on the worker thread."""
