"""A reload that is undone before every row has been put through it."""

from contextlib import closing
from dataclasses import replace

import pytest

from photodrop.engine.recovery import Recovery
from photodrop.model.photo import State
from photodrop.model.policy import FolderRule
from tests.engine.harness import Harness, run_at_once


@pytest.mark.parametrize("is_during_a_pass", [False, True])
def test_a_rule_that_was_in_force_only_briefly_leaves_no_trace(config, is_during_a_pass):
    def turn_off_briefly():
        rules = (FolderRule("*", render=False),)
        play.call(recovery.swap_policy, replace(config.policy, rules=rules))
        play.see((1, 1, 1))
        assert play.photo().state is State.IGNORED
        play.call(recovery.swap_policy, replace(config.policy))

    def reload_during_the_pass(*_):
        play.writer.for_each = real_for_each
        turn_off_briefly()

    with closing(Harness(config)) as play:
        recovery, real_for_each = Recovery(play.thread, config.state), play.writer.for_each
        if is_during_a_pass:
            play.writer.for_each = reload_during_the_pass
        run_at_once(recovery.start())
        if not is_during_a_pass:
            turn_off_briefly()
        run_at_once(recovery.apply_policy())
        assert play.photo().is_ready
