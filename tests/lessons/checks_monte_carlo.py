"""Checks of the lesson on Monte Carlo."""

import numpy as np
from support.lesson_checks import apply_edits, fit_learners, register_scene_check

from engine.experiments.runner import run_experiment
from engine.posteriors.chains import MAX_R_HAT


def learn_first_learner(scene, edits=None):
    return next(run_experiment(apply_edits(scene, edits))).learner_results[0].principle_result


def get_chains(result):
    return result.mixture.posteriors[0].chains


@register_scene_check("monte-carlo", 1)
def check_average_matches_formula(scene):
    def compute_max_gap(edits):
        x = np.array([[0.0], [1.0]])
        sampled, exact = (fit.model.compute_output(x) for fit in fit_learners(scene, edits))
        return np.abs(sampled - exact).max()

    assert compute_max_gap({}) < 0.02 < compute_max_gap({"learners.0.principle.draws": 10})
    return {"10": 10}


@register_scene_check("monte-carlo", 2)
def check_chain_starts_far_from_peak(scene):
    chains = get_chains(learn_first_learner(scene))
    compute_misfit = chains.target.compute_misfit
    assert compute_misfit(chains.states.weights[0, 0]) > compute_misfit(chains.draws.weights).max()
    return {"100": chains.first_draw - 1}


@register_scene_check("monte-carlo", 3)
def check_tiny_steps_do_not_converge(scene):
    result = learn_first_learner(scene)
    tuned_result = learn_first_learner(scene, {"learners.0.principle.step_size": None})
    assert tuned_result.facts["r_hat"] < MAX_R_HAT
    return {
        "1": tuned_result.facts["r_hat"],
        "4.0": result.facts["r_hat"],
        "1,200": len(get_chains(result).draws.weights),
        "4": result.facts["effective_sample_size"],
        "1.05": MAX_R_HAT,
    }


@register_scene_check("monte-carlo", 4)
def check_predictions_converge_but_weights_do_not(scene):
    chains = get_chains(learn_first_learner(scene))
    assert chains.prediction_convergence.r_hat.max() < MAX_R_HAT
    assert chains.weight_convergence.r_hat.max() > 1.1


@register_scene_check("monte-carlo", 5)
def check_evidence_rejects_single_unit(scene):
    comparison = learn_first_learner(scene).mixture.comparison
    log_factors = comparison.log_evidence.max() - comparison.log_evidence
    assert log_factors[0] - 2 * comparison.log_evidence_errors.max() > np.log(20) > log_factors[-1]
