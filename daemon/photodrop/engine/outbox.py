"""Stores the hooks' calls in the transaction of their change, and hands them out in order.

It runs on the writer's thread.
"""

import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from photodrop.engine.transaction import Transaction
from photodrop.model import events
from photodrop.model.calls import (
    COUNTED,
    MOST_KEPT,
    Call,
    CallState,
    Subscription,
    name_of,
    successors,
)
from photodrop.model.events import Event, HookCalled, HookOutcome, HooksChanged, JobEnded, JobEnding
from photodrop.model.photo import MediaKind, Photo, State, can_stand_in
from photodrop.model.policy import Policy
from photodrop.model.transitions import Now


class NextCall(NamedTuple):
    call: Call
    photo: Photo  # as it is now
    renditions: dict[str, str]  # its files under the output, by name
    is_moving: bool  # it is being filed, and is between its two paths


class Outbox:
    def __init__(
        self, transaction: Transaction, policy: Callable[[], Policy], clock: Callable[[], Now]
    ) -> None:
        self._transaction = transaction
        self._catalog = transaction.store.catalog
        self._calls = self._catalog.calls
        self._policy = policy
        self._clock = clock
        self._hooks: Sequence[Subscription] | None = None
        self._in_hand: dict[str, int] = {}  # the id of the call that each hook is making
        self._has_changed = False
        transaction.on_event, transaction.before_commit = self._record, self._announce

    @property
    def hooks(self) -> Sequence[Subscription]:
        """A command that is run without the settings records calls for those of the last run."""
        if self._hooks is None:
            self._hooks = self._calls.subscriptions()
        return self._hooks

    def set_hooks(self, hooks: Sequence[Subscription]) -> None:
        renamed = successors(self.hooks, hooks)
        for old, new in renamed.items():
            self._calls.rename_hook(old, new)
        for hook in self.hooks:
            if hook.key not in {*renamed, *(each.key for each in hooks)}:
                while call := self._calls.first_waiting(hook.key):
                    self._give_up(
                        call, HookOutcome.DROPPED, "its hook was taken out of the settings"
                    )
        self._calls.put_subscriptions(hooks)
        self._hooks, self._has_changed = hooks, True

    def next_call(self, hook: str, is_being_filed: Callable[[str], bool]) -> NextCall | None:
        while call := self._calls.first_waiting(hook):
            photo = self._catalog.photo(call.path or "")
            if call.event == "done" and self._is_raw_of_pair(photo.path):
                self.end_call(call, None)
                continue
            self._in_hand[hook] = call.id
            files = {r.name: r.file for r in self._catalog.renditions(photo) if r.stamp}
            has_files = call.event in ("done", "filed") and photo.absence is not State.GONE
            return NextCall(call, photo, files if has_files else {}, is_being_filed(photo.path))
        return None

    def end_call(self, call: Call, fault: str | None) -> None:
        self._in_hand.pop(call.hook, None)
        self._has_changed = True
        if fault:
            self._give_up(call, HookOutcome.FAILED, fault)
        else:
            self._calls.delete(call)

    def end_batch(self, key: str) -> None:
        hook = next((each for each in self.hooks if each.key == key), None)
        if hook and (batch := self._calls.batch(key)):
            self._calls.put_batch(key, Counter())
            self._add(
                hook, uuid.uuid4().hex, "drained", None, {name: batch[name] for name in COUNTED}
            )

    def replay(self) -> int:
        self._has_changed = True
        return sum(self._calls.replay(hook.key) for hook in self.hooks)

    def follow(self, old: str, new: str) -> None:
        if self.hooks:
            self._calls.follow(old, new)

    def _record(self, event: Event) -> None:
        if not self.hooks:
            return
        match event:
            case JobEnded(path, JobEnding.RENDERED | JobEnding.MOVED):
                # A Live Photo's video has no pictures, and its still has had the notice.
                is_bare_video = MediaKind.of(path) is MediaKind.VIDEO and not event.files
                is_left_out = self._is_raw_of_pair(path) or self._may_get_its_jpeg(path)
                if not (is_bare_video or event.is_repair or is_left_out):
                    self._notify("done", path, moved_from=event.moved_from)
            case JobEnded(path, JobEnding.FAILED, reason):
                self._notify("failed", path, reason=reason)
            case events.RenditionsRemoved(path):
                if not (self._is_raw_of_pair(path) and self._catalog.photo(path).origin):
                    self._notify("removed", path)
            case events.RenditionWithdrawn(path):
                self._notify("done", path, moved_from=None)
            case events.OriginalRefiled(filing):
                self.follow(filing.source, filing.target)
                if self._has_renditions(filing.target):
                    self._notify("done", filing.target, moved_from=filing.source)
            case events.OriginalFiled(source, target, is_duplicate):
                self.follow(source, target)
                if not is_duplicate:
                    self._notify_done_at_last(source, target)
                self._notify("filed", target, moved_from=source, duplicate=is_duplicate)
            case events.FileHeld(path, reason):
                photo = self._catalog.photo(path)
                has_cause = photo.state in (State.FAILED, State.INCOMPLETE) and photo.reason_detail
                self._notify("held", path, reason=photo.reason_detail if has_cause else reason)
            case events.CardChecked(_, report) if not report.is_empty:
                for hook in self.hooks:  # even a card that brings nothing new ends in "drained"
                    self._count(hook, "cards")

    def _notify(
        self, event: str, path: str, hooks: Sequence[Subscription] | None = None, **details: Any
    ) -> None:
        notice_id = uuid.uuid4().hex
        paths = [path, details["moved_from"]] if event == "filed" else [path]
        for hook in self.hooks if hooks is None else hooks:
            if any(self._is_for(hook, each) for each in paths):
                self._add(hook, notice_id, event, path, details)
                if event in COUNTED:
                    self._count(hook, event)

    def _notify_done_at_last(self, source: str, target: str) -> None:
        """Tells the hooks that have not heard of a photo while it was in the inbox."""
        is_paired = self._is_raw_of_pair(source) or self._is_raw_of_pair(target)
        if self._has_renditions(source) and not is_paired:
            is_news_to_all = self._may_get_its_jpeg(source)
            hooks = [
                each for each in self.hooks if is_news_to_all or not self._is_for(each, source)
            ]
            self._notify("done", target, hooks, moved_from=None)

    def _is_for(self, hook: Subscription, path: str) -> bool:
        return hook.matches(path) or hook.matches(self._policy().roots.split(path)[1])

    def _has_renditions(self, path: str) -> bool:
        return any(each.stamp for each in self._catalog.renditions(self._catalog.photo(path)))

    def _may_get_its_jpeg(self, path: str) -> bool:
        """A RAW in an inbox is known to be alone only when it is filed."""
        policy, is_raw = self._policy(), MediaKind.of(path) is MediaKind.RAW
        return is_raw and policy.skip_paired_raw and policy.roots.is_in_inbox(path)

    def _count(self, hook: Subscription, event: str) -> None:
        if "drained" in hook.events:
            self._calls.put_batch(hook.key, self._calls.batch(hook.key) + Counter([event]))
            self._has_changed = True

    def _add(
        self,
        hook: Subscription,
        notice_id: str,
        event: str,
        path: str | None,
        details: dict[str, Any],
    ) -> None:
        if event not in hook.events:
            return
        self._calls.put(Call(hook.key, notice_id, event, path, details, self._clock().wall))
        self._has_changed = True
        # The oldest make way, so that "drained" gets through.
        for call in self._calls.past_the_latest(hook.max_waiting, hook.key, CallState.WAITING):
            if call.id != self._in_hand.get(hook.key):
                self._give_up(call, HookOutcome.DROPPED, "its queue is full")

    def _give_up(self, call: Call, outcome: HookOutcome, reason: str) -> None:
        name = name_of(next((n for n, h in enumerate(self.hooks) if h.key == call.hook), 0))
        self._calls.set_state(
            call, CallState.KEPT, reason.encode(errors="backslashreplace").decode()
        )
        self._transaction.send(HookCalled(name, outcome, reason, call.event, call.path))
        for oldest in self._calls.past_the_latest(MOST_KEPT, call.hook, CallState.KEPT):
            self._calls.delete(oldest)
            self._transaction.send(events.CallForgotten(name, oldest.event, oldest.path))

    def _is_raw_of_pair(self, path: str) -> bool:
        """In an inbox it is rendered all the same, which shows that it is whole."""
        if not (self._policy().skip_paired_raw and MediaKind.of(path) is MediaKind.RAW):
            return False
        partners = (each for each in self._catalog.namesakes(path) if can_stand_in(each.path))
        return any(each.state in (State.PENDING, State.DONE, State.IMPORTED) for each in partners)

    def _announce(self) -> None:
        if self._has_changed:
            self._has_changed = False
            counts = {hook.key: self._calls.counts(hook.key) for hook in self.hooks}
            open_batches = {hook.key for hook in self.hooks if self._calls.batch(hook.key)}
            self._transaction.send(HooksChanged(counts, open_batches))
