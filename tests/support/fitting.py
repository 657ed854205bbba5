"""Functions that fit one learner and return its results."""

from support.scene_builders import make_bayes_scene, make_descent_scene, make_principle_scene

from engine.core.random_streams import RandomStreams
from engine.experiments.results import run_and_score
from engine.experiments.runner import ExperimentRunner, run_experiment
from engine.models.losses import SquaredLoss
from fdgui import experiment, fit


def fit_family(family, sample, loss=None):
    return family.fit(sample, (loss or SquaredLoss()).resolve_defaults(sample), RandomStreams(0))


def fit_bayes(*args, **settings):
    snapshot = next(run_experiment(make_bayes_scene(*args, **settings)))
    return snapshot.sample, snapshot.learner_results[0].principle_result


def infer_posterior(*args, **settings):
    sample, principle_result = fit_bayes(*args, **settings)
    return sample, principle_result.mixture.posteriors[0]


def fit_descent(*args, **settings):
    snapshot = run_and_score(make_descent_scene(*args, **settings))
    return snapshot, snapshot.learner_results[0].principle_result


def fit_single_learner(**fields):
    result = fit(experiment(**fields))
    return result.sample, result.learners[0]


def fit_with_evaluator(task, family, loss=None, **scene):
    learner = {"family": family, "loss": loss and {"kind": loss}, "principle": {"kind": "ml"}}
    if task == "quantization" or loss == "zero_one":
        del learner["principle"]
    scene = experiment(task=task, learners=[learner], **scene)
    evaluator = ExperimentRunner().get_evaluator(scene)
    (learner,) = scene.learners
    return evaluator, evaluator.build_problem(learner), evaluator.fit(learner).principle_result


def fit_principle(*args, **fields):
    snapshot = next(run_experiment(make_principle_scene(*args, **fields)))
    return snapshot.sample, snapshot.learner_results[0].principle_result


def fit_family_with_principle(family, principle, **fields):
    scene = experiment(learners=[{"family": family, "principle": principle}], **fields)
    snapshot = next(run_experiment(scene))
    (learner_result,) = snapshot.learner_results
    assert not learner_result.refusal
    return snapshot.sample, learner_result.principle_result


def fit_with_default_loss(family, sample):
    return family.fit(sample, family.losses[sample.task][0](), RandomStreams(0))
