"""Carries out the model's decisions. Other packages use only the names that are listed here."""

from photodrop.engine.concurrency import (
    SerialThread,
    ThreadPool,
    Trigger,
    answers_within,
    first_finished,
    next_beat,
)
from photodrop.engine.config import Config, PoolConfig, SourceConfig
from photodrop.engine.context import FilingContext, LibraryKeeper, RemoteLoad
from photodrop.engine.engine import Engine
from photodrop.engine.fetch import NoRendition, OpenRendition
from photodrop.engine.filing_catalog import FilingCatalog
from photodrop.engine.layout import answering, check_inboxes, check_layout, watched
from photodrop.engine.monitor import Monitor
from photodrop.engine.opening import (
    check_library_online,
    check_ownership,
    check_start,
    describe_fault,
    relink,
)
from photodrop.engine.outbox import NextCall
from photodrop.engine.status import (
    Status,
    describe_card,
    describe_date,
    describe_facts,
    describe_filing,
    describe_kept_calls,
    describe_listed,
    describe_photo,
    describe_refiling,
    describe_source,
    describe_status,
    describe_verification,
)
from photodrop.engine.supervisor import PAUSE_REASON
from photodrop.engine.workers import PhotoAssignment, Workers, check_sandbox, workers_that_fit
from photodrop.engine.writer import is_store_fault
from photodrop.jobs import STAGES
from photodrop.pool.process import describe_exit
from photodrop.pool.status import ExitReason, WorkerState
from photodrop.store.descent import descend
from photodrop.store.errors import Refused, Unavailable
from photodrop.store.listing import Listing, Selection

__all__ = [
    "PAUSE_REASON",
    "STAGES",
    "Config",
    "Engine",
    "ExitReason",
    "FilingCatalog",
    "FilingContext",
    "LibraryKeeper",
    "Listing",
    "Monitor",
    "NextCall",
    "NoRendition",
    "OpenRendition",
    "PhotoAssignment",
    "PoolConfig",
    "Refused",
    "RemoteLoad",
    "Selection",
    "SerialThread",
    "SourceConfig",
    "Status",
    "ThreadPool",
    "Trigger",
    "Unavailable",
    "WorkerState",
    "Workers",
    "answering",
    "answers_within",
    "check_inboxes",
    "check_layout",
    "check_library_online",
    "check_ownership",
    "check_sandbox",
    "check_start",
    "descend",
    "describe_card",
    "describe_date",
    "describe_exit",
    "describe_facts",
    "describe_fault",
    "describe_filing",
    "describe_kept_calls",
    "describe_listed",
    "describe_photo",
    "describe_refiling",
    "describe_source",
    "describe_status",
    "describe_verification",
    "first_finished",
    "is_store_fault",
    "next_beat",
    "relink",
    "watched",
    "workers_that_fit",
]  # fmt: skip
