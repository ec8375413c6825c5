"""The real writer, reconciler, publisher and backlog, with all that can happen in any order.

The catalog and the output are real. The drop folder, the workers and the clock are not.
"""

import itertools
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3
from hypothesis import Phase
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from photodrop.engine.monitor import Monitor
from photodrop.engine.recovery import Recovery
from photodrop.engine.transaction import Refill, Withdrawal
from photodrop.model.backlog import QUEUE_ALL, Backlog, PhotoHandle, Viewers
from photodrop.model.events import Event, ForeignFileFound, JobEnded
from photodrop.model.inputs import Command
from photodrop.model.photo import Priority, Reason, ReasonCode, State
from photodrop.model.policy import FolderRule, Policy
from photodrop.model.results import JobResult, Outcome
from photodrop.model.roots import Extent
from photodrop.render.plan import Plan, RenditionSpec
from photodrop.render.result import Rendered, Rendition
from tests.drawings import photo as drawn
from tests.engine.harness import Harness, config_for, run_at_once
from tests.properties import repeatable
from tests.rig import files_in

PATHS = ["a.jpg", "a.dng", "b.jpg", "private/c.jpg"]
DAMAGED = b"bad"
CAPACITY = 2
PLANS = {
    "usual": Plan((RenditionSpec("thumb", (8, 8)),)),
    "larger": Plan((RenditionSpec("thumb", (9, 9)),)),
    "one more": Plan((RenditionSpec("thumb", (8, 8)), RenditionSpec("low", (20, 20)))),
}
PRIVATE_IS_OFF = (FolderRule("private/", render=False),)

paths = st.sampled_from(PATHS)
contents = st.sampled_from([b"one", b"two", b"three", DAMAGED])
picks = st.integers(0, 3)


class File(NamedTuple):
    content: bytes
    signature: tuple[int, int, int]


@dataclass
class FakeJob:
    handle: PhotoHandle
    policy: Policy | None = None  # once it has started
    result: JobResult | None = None


def label(digest, recipe):
    """The end of a fake rendition, which says what it was made from."""
    return digest + recipe.encode()


def answer(job, file):
    """What a worker would say of the file as it is now."""
    if file is None:
        return JobResult(Outcome.VANISHED)
    photo, digest = job.handle.photo, blake3(file.content).digest()
    whole = JobResult(Outcome.WHOLE, file.signature, digest=digest)
    is_known = digest == photo.digest
    names = job.handle.missing if is_known else job.policy.picture_recipes
    if not names or (photo.maybe_moved and not is_known):
        return whole
    if file.content == DAMAGED:
        return JobResult(Outcome.REFUSED, file.signature, Reason(ReasonCode.DAMAGED, "bad"))
    renditions = tuple(
        Rendition(name, drawn(0, (8, 8)) + label(digest, recipe), (8, 8), False)
        for name, recipe in job.policy.picture_recipes.items()
        if name in names
    )
    return replace(whole, rendered=Rendered(renditions, (8, 8), "JPEG", {}))


def pick_from(choices, pick):
    return [*choices][pick % len(choices)]


class AnyOrderOfEvents(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        (drop := Path(self.folder.name, "drop")).mkdir()
        self.config = config_for(drop, drop.with_name("out"))
        self.config = replace(self.config, policy=replace(self.config.policy, plan=PLANS["usual"]))
        self.disk, self.contents_by_mtime, self.times = {}, {}, itertools.count(1)
        self.may_have_given_up = False  # on a photo that is sound, so that it needs a retry
        self.needs_audit = False
        self.start()

    def start(self):
        self.play = Harness(self.config)
        self.call, self.writer = self.play.call, self.play.writer
        self.hints, self.jobs, self.results, self.needs_scan = [], {}, [], True
        self.monitor, self.backlog = Monitor(), Backlog(self, Viewers(), CAPACITY)
        self.backlog.restrict(QUEUE_ALL, CAPACITY)
        self.recovery = Recovery(self.play.thread, self.config.state)
        run_at_once(self.recovery.start())
        self.deliver()

    def rows(self):
        return self.play.store.catalog.photos_after(0, 99)

    # The pool and the scheduler

    def submit(self, entry):
        assert entry.handle.photo.path not in self.jobs
        self.jobs[entry.handle.photo.path] = FakeJob(entry.handle)

    def cancel(self, path):
        return self.jobs.pop(path, None) is not None

    def running(self):
        return [path for path, job in self.jobs.items() if job.policy]

    def deliver(self):
        while self.play.messages:
            match message := self.play.messages.pop(0):
                case PhotoHandle():
                    self.backlog.offer(message, self.play.now)
                case Refill(handles, has_more):
                    self.backlog.refill(handles, self.play.now, has_more=has_more)
                case Withdrawal(path):
                    self.backlog.withdraw(path)
                case JobEnded(path, reason=reason):
                    assert "unexpected fault" not in (reason or "")
                    if path not in self.jobs:
                        self.backlog.finish(path)
                case Event():
                    assert not isinstance(message, ForeignFileFound)
                    self.monitor.emit(message)

    @rule()
    def start_a_job(self):
        self.deliver()
        if self.backlog.wants_refill:
            self.call(self.writer.refill, [], self.backlog.refill_size)
            self.deliver()
        if queued := self.backlog.queued:
            self.backlog.start(path := min(queued, key=lambda path: queued[path].urgency))
            self.jobs[path].policy = self.writer.policy

    @precondition(running)
    @rule(pick=picks)
    def end_a_job(self, pick):
        job = self.jobs.pop(path := pick_from(self.running(), pick))
        job.result = answer(job, self.disk.get(path))
        self.results.append(job)

    @precondition(running)
    @rule(pick=picks)
    def lose_a_worker(self, pick):
        job = self.jobs.pop(pick_from(self.running(), pick))
        reason = Reason(ReasonCode.WORKER_LOST, "killed")
        job.result = JobResult(Outcome.WORKER_LOST, job.handle.photo.signature, reason)
        self.results.append(job)
        self.may_have_given_up = True

    @precondition(lambda self: self.results)
    @rule()
    def record_a_result(self):
        job = self.results.pop(0)
        self.call(self.writer.record_job, job.handle, job.result, job.policy, 0)

    @rule(stages=st.integers(1, 4))
    def work(self, stages):
        """Several steps at once, or few examples would get as far as a finished photo."""
        self.follow_hints()
        self.start_a_job()
        while stages > 1 and self.running():
            self.end_a_job(0)
        while stages > 2 and self.results:
            self.record_a_result()
        if stages > 3:
            self.sync()

    @rule()
    def sync(self):
        self.call(self.play.sync)

    # The drop folder

    @initialize(files=st.tuples(*[contents] * 3), pairs=st.booleans(), rounds=st.integers(0, 4))
    def begin_with_some_photos(self, files, pairs, rounds):
        self.reload("usual", (), pairs, is_applied=True)
        self.scan()
        for path, content in zip(PATHS, files, strict=False):
            self.write(path, content)
        for _ in range(rounds):
            self.work(4)

    @rule(path=paths, content=contents)
    def write(self, path, content):
        time = next(self.times) * 10**9
        self.disk[path] = File(content, (len(content), time, time))
        self.contents_by_mtime[time] = content
        self.hints.append(path)

    @rule(path=paths, first=contents, second=contents, stages=st.integers(1, 3), pick=picks)
    def change_a_photo_during_its_job(self, path, first, second, stages, pick):
        self.write(path, first)
        self.work(stages)
        if self.backlog.started:
            self.write(pick_from(self.backlog.started, pick), second)
            self.follow_hints()

    @precondition(lambda self: self.disk)
    @rule(pick=picks, new_path=paths)
    def move(self, pick, new_path):
        """A move to its own name changes only the ctime, as a chmod does."""
        content, (size, mtime, _) = self.disk.pop(path := pick_from(self.disk, pick))
        self.disk[new_path] = File(content, (size, mtime, next(self.times) * 10**9))
        self.hints += [path, new_path]

    @precondition(lambda self: self.disk)
    @rule(pick=picks)
    def delete(self, pick):
        del self.disk[path := pick_from(self.disk, pick)]
        self.hints.append(path)

    def look(self, paths, priority, is_witnessed):
        seen = {path: self.disk[path].signature if path in self.disk else None for path in paths}
        self.call(self.play.reconciler.reconcile, seen, priority, is_witnessed)

    @precondition(lambda self: self.hints)
    @rule()
    def follow_hints(self):
        hints, self.hints = self.hints, []
        self.look(hints, Priority.LIVE, is_witnessed=True)

    @precondition(lambda self: self.hints)
    @rule()
    def lose_a_hint(self):
        self.hints.pop()
        self.needs_scan = True

    @rule()
    def scan(self):
        known = {row.path: row.signature for row in self.rows() if not row.absence}
        found = {path: file.signature for path, file in self.disk.items()}
        unseen = {row.path for row in self.rows()} - found.keys()
        changed = {path for path in found if known.get(path) != found[path]}
        self.look(sorted(unseen | changed), Priority.BACKFILL, is_witnessed=False)
        self.call(self.play.reconciler.end_full_scan, Extent())
        self.call(self.writer.for_each, PATHS, self.writer.check_renditions)
        self.needs_scan = False

    @rule(seconds=st.sampled_from([0.5, 1]))
    def wait_and_sweep(self, seconds):
        self.play.now += seconds
        self.call(self.writer.wake_due)
        self.play.sweep()

    # People

    @rule(path=paths, command=st.sampled_from(Command))
    def command(self, path, command):
        self.call(self.writer.command, [path], command)
        self.may_have_given_up |= command is Command.CANCEL

    @rule(
        plan=st.sampled_from([*PLANS]),
        rules=st.sampled_from([(), PRIVATE_IS_OFF]),
        pairs=st.booleans(),
        is_applied=st.booleans(),
    )
    def reload(self, plan, rules, pairs, is_applied):
        """The writer has a new policy at once, and puts the rows through it some time later."""
        policy = replace(self.config.policy, plan=PLANS[plan], rules=rules, skip_paired_raw=pairs)
        self.config = replace(self.config, policy=policy)
        self.call(self.recovery.swap_policy, policy)
        if is_applied:
            run_at_once(self.recovery.apply_policy())

    @rule(pick=picks)
    def delete_a_rendition(self, pick):
        if files := sorted(files_in(self.config.output)):
            (self.config.output / pick_from(files, pick)).unlink()
            self.needs_audit = True

    @rule()
    def crash_and_restart(self):
        self.play.close()
        self.start()

    # What always holds

    @invariant()
    def the_queue_holds_ready_photos_and_the_totals_match_the_catalog(self):
        self.deliver()
        rows = self.rows()
        assert len(self.backlog.queued) <= CAPACITY
        assert self.backlog.queued.keys() <= {row.path for row in rows if row.is_ready}
        assert self.monitor.counts == Counter(flag for row in rows for flag in row.flags)

    @invariant()
    def every_file_is_known_and_every_valid_record_tells_the_truth(self):
        files, catalog = files_in(self.config.output), self.play.store.catalog
        for file, data in files.items():
            record = catalog.rendition_at(file)
            assert record, file
            digest = catalog.photo_by_id(record.photo).digest
            if record.is_valid and digest:
                assert label(digest, record.recipe) in data, file

    @invariant()
    def a_finished_photo_was_rendered_from_the_content_that_its_row_describes(self):
        for row in self.rows():
            if row.shown_state is State.DONE:
                assert row.digest == blake3(self.contents_by_mtime[row.mtime]).digest()

    # How it has to end

    def settle(self):
        run_at_once(self.recovery.apply_policy())
        if self.needs_scan:
            self.scan()
        for _ in range(40):
            self.work(4)
            self.wait_and_sweep(1)
            self.deliver()
            if not (
                self.backlog.started or self.monitor.backlog or self.monitor.counts[State.GONE]
            ):
                return
        raise AssertionError(f"it never came to rest: {self.rows()}")

    def wanted_state(self, path):
        policy = self.config.policy
        has_partner = "a.jpg" in self.disk and self.disk["a.jpg"].content != DAMAGED
        is_paired = path == "a.dng" and policy.skip_paired_raw and has_partner
        if is_paired or (policy.rules and path.startswith("private/")):
            return State.IGNORED
        return State.FAILED if self.disk[path].content == DAMAGED else State.DONE

    def require_the_result_of_a_fresh_run(self):
        self.settle()
        if self.may_have_given_up:
            self.call(self.writer.command, PATHS, Command.RETRY)
            self.settle()
        if self.needs_audit:  # an earlier scan passed over the photos that were not yet finished
            self.scan()
            self.settle()
        states = {path: self.wanted_state(path) for path in self.disk}
        assert {row.path: row.shown_state for row in self.rows()} == states, (self.rows(), states)

        files = files_in(self.config.output)
        for path, (name, recipe) in itertools.product(
            states, self.config.policy.picture_recipes.items()
        ):
            file = f"{name}/{path.replace('.dng', '.dng.jpg')}"
            if states[path] is State.DONE:
                assert label(blake3(self.disk[path].content).digest(), recipe) in files.pop(file)
            elif states[path] is State.FAILED:  # it may keep its last good renditions
                files.pop(file, None)
        assert [*files] == []

    def teardown(self):
        with self.folder, closing(self.play):
            self.require_the_result_of_a_fresh_run()


TestItAlwaysEndsAsAFreshRunWould = AnyOrderOfEvents.TestCase
TestItAlwaysEndsAsAFreshRunWould.settings = repeatable(
    100,
    stateful_step_count=40,
    phases=[Phase.generate],  # shrinking would outlast the time limit, and hide the failure
)
