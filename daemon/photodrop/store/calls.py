"""The hooks' calls that have yet to succeed, and what each hook has counted since it drained."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from photodrop.model.calls import Call, CallCounts, CallState, Subscription


class Calls:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def subscriptions(self) -> list[Subscription]:
        """As the settings last had them."""
        rows = self._execute("SELECT settings FROM hooks ORDER BY place")
        found = (json.loads(text) for (text,) in rows)
        return [
            Subscription(s["key"], (*s["events"],), (*s["only"],), s["max_waiting"]) for s in found
        ]

    def put_subscriptions(self, subscriptions: Sequence[Subscription]) -> None:
        batches = dict(self._execute("SELECT key, batch FROM hooks").fetchall())
        self._execute("DELETE FROM hooks")
        for place, each in enumerate(subscriptions):
            row = each.key, place, json.dumps(asdict(each)), batches.get(each.key, "{}")
            self._execute("INSERT INTO hooks VALUES (?, ?, ?, ?)", row)

    def rename_hook(self, old: str, new: str) -> None:
        self._execute("UPDATE calls SET hook = ? WHERE hook = ?", (new, old))
        self._execute("UPDATE hooks SET key = ? WHERE key = ?", (new, old))

    def batch(self, hook: str) -> Counter[str]:
        row = self._execute("SELECT batch FROM hooks WHERE key = ?", (hook,)).fetchone()
        return Counter(json.loads(row[0]) if row else {})

    def put_batch(self, hook: str, batch: Counter[str]) -> None:
        self._execute("UPDATE hooks SET batch = ? WHERE key = ?", (json.dumps(batch), hook))

    def put(self, call: Call) -> None:
        path = None if call.path is None else os.fsencode(call.path)
        stored = {"path": path, "details": json.dumps(call.details), "id": call.id or None}
        row = (*(call._asdict() | stored).values(),)
        self._execute(f"REPLACE INTO calls VALUES ({', '.join('?' * len(row))})", row)

    def delete(self, call: Call) -> None:
        self._execute("DELETE FROM calls WHERE id = ?", (call.id,))

    def set_state(self, call: Call, state: CallState, reason: str | None = None) -> None:
        self._execute(
            "UPDATE calls SET state = ?, reason = ? WHERE id = ?", (state, reason, call.id)
        )

    def follow(self, old: str, new: str) -> None:
        query = "UPDATE calls SET path = ? WHERE path = ? AND event != 'removed'"
        self._execute(query, (os.fsencode(new), os.fsencode(old)))

    def first_waiting(self, hook: str) -> Call | None:
        where = "hook = ? AND state = ? ORDER BY id LIMIT 1"
        firsts = (self._calls(where, hook, s) for s in (CallState.WAITING, CallState.REPLAYED))
        return min((call for found in firsts for call in found), key=lambda c: c.id, default=None)

    def past_the_latest(self, count: int, hook: str, state: CallState) -> list[Call]:
        """The oldest first."""
        where = "hook = ? AND state = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
        return self._calls(where, hook, state, count)[::-1]

    def replay(self, hook: str) -> int:
        query = (
            "UPDATE calls SET state = 'replayed', reason = NULL WHERE hook = ? AND state = 'kept'"
        )
        return self._execute(query, (hook,)).rowcount

    def kept(self, after: int, limit: int) -> list[Call]:
        return self._calls("id > ? AND +state = 'kept' ORDER BY id LIMIT ?", after, limit)

    def counts(self, hook: str) -> CallCounts:
        query = "SELECT state, count(*) FROM calls WHERE hook = ? GROUP BY state"
        by_state, first = (
            Counter(dict(self._execute(query, (hook,)).fetchall())),
            self.first_waiting(hook),
        )
        kept = by_state[CallState.KEPT]
        return CallCounts(by_state.total() - kept, kept, first and first.time)

    def _calls(self, where: str, *parameters: object) -> list[Call]:
        return [*map(_call_from, self._execute(f"SELECT * FROM calls WHERE {where}", parameters))]


def _call_from(row: Sequence[Any]) -> Call:
    hook, notice_id, event, path, details, time, state, reason, key = row
    path = None if path is None else os.fsdecode(path)
    return Call(
        hook, notice_id, event, path, json.loads(details), time, CallState(state), reason, key
    )
