"""The main plot for more than two inputs, or for inputs with categories."""
