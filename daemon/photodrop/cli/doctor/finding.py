"""The result of one check."""

import os
from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"  # it works, but could work better
    FAULT = "fault"


class Finding(NamedTuple):
    check: str
    verdict: Verdict
    detail: str
    fix: str | None = None

    @classmethod
    def ok(cls, check: str, detail: str) -> "Finding":
        return cls(check, Verdict.OK, detail)

    @classmethod
    def warning(cls, check: str, detail: str, fix: str) -> "Finding":
        return cls(check, Verdict.WARNING, detail, fix)

    @classmethod
    def fault(cls, check: str, detail: str, fix: str) -> "Finding":
        return cls(check, Verdict.FAULT, detail, fix)


def grant(rights: str) -> str:
    """The fix for a folder that this user may not read, or write."""
    acl = f"u:{os.getuid()}:{rights}"
    return f"add the user to the folder's group, or run setfacl -R -m {acl},d:{acl} on it"
