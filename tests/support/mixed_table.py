"""A table with numeric and text inputs, some of them missing."""

import numpy as np

from engine.sources.points import Points
from fdgui.document.schema import experiment


def make_mixed_scene(task, n=150, class_count=2, inputs=None, **fields):
    """Return a scene whose output depends most on `area`, then on `district` and `age`."""
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=n)
    area, age = rng.uniform(40, 200, n).round(), rng.uniform(0, 80, n).round()
    price = 2 * area - age + 40 * codes + rng.normal(0, 25, n)
    columns = {
        "noise": rng.normal(size=n).round(2),
        "age": age,
        "area": np.where(np.arange(n) % 15 == 0, np.nan, area),
        "district": np.array(["east", "north", "south"])[codes].tolist(),
        "garden": rng.choice(["no", "yes"], n).tolist(),
    }
    edges = np.quantile(price, np.arange(1, class_count) / class_count)
    labels = np.array(["cheap", "dear", "luxury"])[np.searchsorted(edges, price)].tolist()
    y = {"regression": price, "classification": labels}.get(task)
    x = {name: columns[name] for name in inputs or columns}
    data = Points.from_arrays(x, y, task=task, output="price", missing="impute", name="Houses")
    return experiment(task=task, data=data, **fields)
