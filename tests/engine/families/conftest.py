"""Fixtures for tests that call a family directly, without an `ExperimentRunner`."""

import pytest

from engine.core.cache import ResultCache


@pytest.fixture
def active_cache():
    """Activate a `ResultCache`, as the runner does for every fit."""
    with ResultCache().activate():
        yield
