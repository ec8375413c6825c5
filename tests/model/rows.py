"""Policies, and arbitrary rows of the catalog."""

from datetime import datetime
from pathlib import Path

from hypothesis import strategies as st

from photodrop.formats.capture_time import CaptureTime, DateSource
from photodrop.model.photo import Photo, Priority, Reason, ReasonCode, State
from photodrop.model.policy import Policy
from photodrop.model.roots import Roots
from photodrop.model.transitions import NEXT_SCAN
from photodrop.render.plan import Plan, RenditionSpec

ABSENCES = [State.MISSING, State.GONE]
STORED_STATES = [state for state in State if state not in ABSENCES]


def policy_with(**settings):
    roots, plan = Roots(Path("/inbox"), Path("/library")), Plan((RenditionSpec("thumb", (8, 8)),))
    return Policy(**{"roots": roots, "plan": plan} | settings)


def rows(paths, **fields):
    small, times = st.integers(0, 2), st.sampled_from([0.0, 50.0, 100.0, 150.0])
    digests = st.sampled_from([None, b"old", b"new"])
    arbitrary = {
        "state": st.sampled_from(STORED_STATES),
        "absence": st.none() | st.sampled_from(ABSENCES),
        "priority": st.sampled_from(Priority),
        "due": st.none() | times | st.just(NEXT_SCAN),
        "maybe_moved": st.booleans(),
        "reason": st.none() | st.builds(Reason, st.sampled_from(ReasonCode), st.just("why")),
        "held": st.sampled_from([None, "why"]),
        "taken": st.sampled_from([None, CaptureTime(datetime(2020, 5, 17), DateSource.IPTC)]),
        "id": st.just(0),
        "rating": st.integers(-1, 5),
    }
    arbitrary |= dict.fromkeys(["size", "mtime", "ctime", "revision", "attempts", "cost"], small)
    arbitrary |= {"rank": times, "since": times, "digest": digests, "content": digests}
    return st.builds(Photo, path=st.sampled_from(paths), **arbitrary | fields)
