"""Model families: sets of approximating functions f(x, ω)."""
