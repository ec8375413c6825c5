"""Tells whether a catalog is damaged: in its structure, or by a value that makes no sense."""

import sqlite3

from photodrop.formats.capture_time import DateSource
from photodrop.model.history import FilingOutcome
from photodrop.model.photo import ReasonCode


def _is(kinds: str, *columns: str) -> str:
    allowed = ", ".join(f"'{kind}'" for kind in kinds.split())
    return " AND ".join(f"typeof({column}) IN ({allowed})" for column in columns)


def _is_path(column: str) -> str:
    """Relative, with no empty part, no ".." and no NUL."""
    faults = [f"instr({column}, x'00')"]
    faults += [f"instr('/' || {column} || '/', '{part}')" for part in ("//", "/../")]
    return f"{_is('blob', column)} AND NOT ({' OR '.join(faults)})"


# What holds of every row, in every format of the catalog.
_RULES = {
    "photos": [
        _is_path("path"),
        _is("integer", "size", "mtime", "ctime", "revision", "attempts", "cost"),
        _is("real", "rank", "since"),
        _is("real null", "due"),
        _is("blob null", "digest", "content"),
        _is("text null", "reason", "held"),
        "state IN ('pending', 'done', 'incomplete', 'failed', 'cancelled', 'ignored', 'imported')",
        "coalesce(absence, 'gone') IN ('missing', 'gone')",
        "priority IN (0, 1, 2, 3) AND maybe_moved IN (0, 1) AND min(size, attempts, cost) >= 0",
    ],
    "claims": [
        _is_path("file"),
        _is("text", "name", "recipe"),
        _is("integer", "photo", "skipped", "synced"),
        _is("integer null", "size", "mtime"),
    ],
    "facts": ["CASE WHEN json_valid(facts) THEN json_type(facts) = 'object' ELSE 0 END"],
    "filings": [
        _is_path("source"),
        _is_path("target"),
        _is("integer", "size", "mtime"),
        _is("blob", "digest"),
        _is("text", "taken"),
        "time BETWEEN -1e10 AND 1e11 AND stage IN ('planned', 'placed', 'done')",
    ],
    "volumes": [_is("blob", "path"), _is("integer", "offline")],
    "notes": [
        _is("text", "key", "value"),
        "(key != 'library' OR length(value) % 2 = 0 AND value NOT GLOB '*[^0-9a-f]*')",
        "(key NOT IN ('sources', 'naming') OR json_valid(value))",
        "(key != 'behind' OR value NOT GLOB '*[^0-9]*')",
    ],
}
_HAS_DATE_SOURCE = f"coalesce(date_from, 'mtime') IN {tuple(each.value for each in DateSource)}"
# What holds of every row of a table, from a format on.
_LATER_RULES = [
    (2, "photos", f"coalesce(reason_code, 'damaged') IN {tuple(c.value for c in ReasonCode)}"),
    (2, "photos", "(reason IS NULL) = (reason_code IS NULL)"),
    (3, "photos", "is_copying IN (0, 1) AND is_live_video IN (0, 1)"),
    (4, "photos", f"{_is('blob null', 'origin', 'trusted')} AND {_is('text null', 'taken')}"),
    (4, "photos", _HAS_DATE_SOURCE),
    (4, "photos", "is_filed_only IN (0, 1) AND is_recalled IN (0, 1) AND is_damaged IN (0, 1)"),
    (4, "photos", "is_repair IN (0, 1) AND rating BETWEEN -1 AND 5"),
    (4, "hooks", "json_valid(settings) AND json_valid(batch)"),
    (4, "calls", f"json_valid(details) AND {_is('blob null', 'path')} AND {_is('real', 'time')}"),
    (4, "calls", "state IN ('waiting', 'replayed', 'kept')"),
    (4, "filings", _HAS_DATE_SOURCE),
    (4, "filings", f"outcome IN {tuple(each.value for each in FilingOutcome)}"),
]


class Damaged(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def is_damage(error: BaseException) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def check(connection: sqlite3.Connection) -> None:
    """Raises an error that `is_damage` unless the catalog is sound, or has yet to be written."""
    (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise Damaged(verdict)
    if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        return
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version < 1:
        raise Damaged("it has tables but no format")
    rules_of = {table: [*rules] for table, rules in _RULES.items()}
    for since, table, rule in _LATER_RULES:
        if version >= since:
            rules_of.setdefault(table, []).append(rule)
    for table, rules in rules_of.items():
        query = f"SELECT 1 FROM {table} WHERE ({' AND '.join(rules)}) IS NOT 1 LIMIT 1"
        try:
            has_nonsense = connection.execute(query).fetchone()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_ERROR:  # a table or a column is missing
                raise Damaged(str(error)) from error
            raise
        if has_nonsense:
            raise Damaged(f"a row of its table {table} has a value that makes no sense")
