"""Hypothesis settings under which a test tries the same examples at every run."""

from hypothesis import HealthCheck, settings


def repeatable(examples, **others):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        **others,
    )
