"""Builders of experiments for the tests of principles, studies and their plots."""

from engine.sources.points import Points
from fdgui import experiment

CUBIC = {"kind": "polynomial", "degree": 3}
NEAREST_NEIGHBOUR = {"kind": "neighbours", "k": 1}


def make_bayes_scene(family, task="regression", data=None, **settings):
    principle = {"kind": "bayes", "models": "own", **settings}
    learners = [{"family": family, "principle": principle}]
    return experiment(task=task, learners=learners, **({"data": data} if data else {}))


def make_descent_scene(kind, family=CUBIC, task="regression", loss=None, view=None, **settings):
    learner = {"family": family, "principle": {"kind": kind, **settings}}
    learner |= {"loss": {"kind": loss}} if loss else {}
    return experiment(task=task, learners=[learner], view=view or {})


def make_local_scene(x, y, degree, loss=None, view=None, **settings):
    task = "classification" if y.dtype.kind == "i" else "regression"
    learner = {
        "family": {"kind": "polynomial", "degree": degree},
        "loss": loss and {"kind": loss},
        "principle": {"kind": "local", **settings},
    }
    data = Points.from_arrays(x, y, task=task)
    return experiment(task=task, data=data, learners=[learner], view=view or {})


def make_principle_scene(principle, family="polynomial", loss=None, **fields):
    learner = {"family": {"kind": family}, "principle": principle, "loss": loss and {"kind": loss}}
    return experiment(learners=[learner], **fields)


def make_learners(*families):
    return [{"family": family} for family in families]


def make_example_2_7_scene(n=10, **fields):
    data = {"formula": "x^2", "n": n, "noise": {"sigma": 0.5}}
    learners = make_learners(*({"degree": degree} for degree in range(3)))
    return experiment(data=data, learners=learners, **fields)


def make_example_2_6_scene(**fields):
    discriminants = ({"kind": "discriminant", "covariance": c} for c in ("shared", "separate"))
    learners = make_learners(*discriminants)
    return experiment(task="classification", data={"n": 20}, learners=learners, **fields)


def make_transduction_scene(data, seed=1, family=NEAREST_NEIGHBOUR, view=None, **settings):
    learner = {"family": family, "principle": {"kind": "transduction", **settings}}
    return experiment(
        task="classification", seed=seed, data=data, learners=[learner], view=view or {}
    )
