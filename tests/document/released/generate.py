"""Write the fixtures in this directory. Run it with the first release of fdgui, never a later one.

`expected.json` has, for each scene, that release's predictions at `PROBE_ROWS` of the sample.
"""

import json
from pathlib import Path

import fdgui

PROBE_ROWS = slice(3, None, 37)
ONE_INPUT = {"kind": "penguins", "x1": "flipper_length", "x2": "none"}
TWO_INPUTS = {"kind": "penguins", "x1": "bill_length", "x2": "body_mass", "y": "bill_depth"}
EDITS = {"added": "260 5000\n", "erased": "0\n1\n2"}
VIEW = {"x": [-1, 2], "y": [0.1, 0.5]}


def build_learner(kind, principle=None, loss=None, **settings):
    learner = {"family": {"kind": kind, **settings}, "principle": principle or {"kind": "erm"}}
    return learner | ({"loss": loss} if loss else {})


def build_scene(task, data, learners, **fields):
    defaults = {"standardize": True, "view": VIEW}
    return fdgui.experiment(task=task, data=data, learners=learners, **defaults | fields)


LOCAL = {"kind": "local", "bandwidth": 0.6}
REGRESSION_LEARNERS = [
    build_learner("polynomial", LOCAL, degree=1),
    build_learner("trigonometric", period=7),
    build_learner("kernel_smoother", bandwidth=0.3),
    build_learner("kernel_machine", bandwidth=0.8, strength=0.01),
]
SWEEP = {"sweep": "learners.1.family.period", "low": 5, "high": 9, "values": [6, 8]}
NORMAL_PRIOR = {"kind": "bayes", "models": "own", "prior_mean": 1, "prior_spread": 0.5}
NORMAL_PRIOR |= {"mean_weight": 50, "spread_weight": 50}
DENSITY_LEARNERS = [
    build_learner("gaussian", NORMAL_PRIOR),
    build_learner("kde", bandwidth=0.3),
    build_learner("gaussian", covariance="spherical"),
]
CENTRES = build_learner("centres", k=3, start=[[-1, -1], [1, -1], [1, 1]])
LINE = build_learner("polynomial", degree=1)
GHOST = {"data": ONE_INPUT, "learners": [LINE], "standardize": True, "parameters": [4000, 500]}
LINEAR_PRIOR = {"kind": "bayes", "models": "own", "prior_width": 300, "noise": 400}
EXPLICIT_LEARNERS = [
    build_learner("polynomial", loss={"kind": "huber", "delta": 100}),
    build_learner("polynomial", loss={"kind": "epsilon_insensitive", "epsilon": 200}),
    build_learner("polynomial", {"kind": "penalization", "penalty": "l2", "strength": 0.1}),
    build_learner("polynomial", LINEAR_PRIOR),
    build_learner("kernel_machine", bandwidth=10, strength=0.01),
    build_learner("kernel_smoother", bandwidth=4),
]
PENALIZED_LEARNERS = [
    build_learner("polynomial", {"kind": "penalization", "penalty": penalty, "strength": 0.01})
    for penalty in ("auto", "l1", "l2")
] + [build_learner("polynomial", LINEAR_PRIOR | {"prior_width": 2, "noise": 5})]
SCENES = [
    build_scene(
        "regression", ONE_INPUT, REGRESSION_LEARNERS, edits=EDITS, study=SWEEP,
        view=VIEW | {"query": [0.5]},
    ),
    build_scene("regression", TWO_INPUTS, REGRESSION_LEARNERS, view=VIEW | {"query": [0.5, -1]}),
    build_scene(
        "classification", TWO_INPUTS,
        [build_learner("neighbours"), build_learner("kernel_smoother", bandwidth=0.3)],
    ),
    build_scene("density", ONE_INPUT, DENSITY_LEARNERS, view=VIEW | {"parameters": [1, 2]}),
    build_scene("density", TWO_INPUTS, DENSITY_LEARNERS),
    build_scene("quantization", TWO_INPUTS, [CENTRES, build_learner("principal_line")]),
    build_scene(
        "regression", ONE_INPUT, EXPLICIT_LEARNERS, standardize=False, ghost=GHOST,
        other_tasks=[
            {
                "task": "density", "data": ONE_INPUT, "standardize": True,
                "learners": [build_learner("uniform")],
                "view": VIEW | {"cdf": True, "parameters": [-3, 3]},
            }
        ],
    ),
    build_scene(
        "density", ONE_INPUT,
        [
            build_learner("half_known_mixture"),
            build_learner("half_known_mixture", snap=True, point=100, log_sigma=-1),
        ],
    ),
    build_scene("regression", ONE_INPUT, PENALIZED_LEARNERS, standardize=False),
    build_scene("regression", TWO_INPUTS, PENALIZED_LEARNERS),
]  # fmt: skip

if __name__ == "__main__":
    directory = Path(__file__).parent
    fdgui.save(fdgui.Document(scenes=tuple(SCENES)), directory / "standardized.toml")
    predictions = [
        [fit.predict(result.sample.x[PROBE_ROWS]).tolist() for fit in result.learners]
        for result in map(fdgui.fit, SCENES)
    ]
    (directory / "expected.json").write_text(json.dumps(predictions) + "\n")
