"""The main plot of each task, and the overlays that do not depend on the learner."""
