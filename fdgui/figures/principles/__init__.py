"""Views of the inductive principles. `registry` maps each principle to its view."""
