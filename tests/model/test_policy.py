import pytest

from photodrop.model.photo import Priority
from photodrop.model.policy import FolderRule
from tests.model.rows import policy_with

RULES = (
    FolderRule("/wedding", Priority.REQUESTED),
    FolderRule("rejects/", Priority.BACKFILL, render=False),
    FolderRule("best*", render=True),
)


@pytest.mark.parametrize("root", ["", "_inbox/"])
@pytest.mark.parametrize(
    ("path", "priority", "is_off"),
    [
        ("a.jpg", None, False),
        ("wedding/a.jpg", Priority.REQUESTED, False),
        ("other/wedding/a.jpg", None, False),
        ("wedding/best.jpg", Priority.REQUESTED, False),
        ("wedding/rejects/a.jpg", Priority.BACKFILL, True),
        ("wedding/rejects/best.jpg", Priority.BACKFILL, False),
    ],
)
def test_the_last_rule_with_something_to_say_wins_in_either_root(root, path, priority, is_off):
    policy = policy_with(rules=RULES).for_path(root + path)
    assert (policy.priority, bool(policy.off_reason), policy.is_in_inbox) == (
        priority,
        is_off,
        bool(root),
    )


def test_the_raw_of_a_pair_is_skipped_only_outside_the_inbox():
    policy = policy_with(skip_paired_raw=True)
    assert policy.for_path("a.dng").skip_paired_raw
    assert not policy.for_path("_inbox/a.dng").skip_paired_raw
