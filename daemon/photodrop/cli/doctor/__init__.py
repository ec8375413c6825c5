"""`photodrop doctor`: checks what the daemon depends on, and leaves everything as it was."""

import json
from collections.abc import Callable, Iterator
from itertools import chain

from photodrop.cli.cluster import check_cluster
from photodrop.cli.doctor.finding import Finding, Verdict
from photodrop.cli.doctor.folders import check_folders
from photodrop.cli.doctor.hooks import check_hooks
from photodrop.cli.doctor.rendering import check_rendering
from photodrop.cli.doctor.subject import choose_subject
from photodrop.cli.doctor.user import check_as
from photodrop.cli.layers import LayeredSettings
from photodrop.cli.service import unit_working_on
from photodrop.cli.text import printable
from photodrop.cli.wiring import make_config
from photodrop.settings import Settings
from photodrop.settings.values import SettingsError
from photodrop.store.errors import Unavailable
from photodrop.web.access import AccessRules

_SEE_REFERENCE = "correct it; config/photodrop.toml in photodrop's repository explains each setting"


def run_doctor(load: Callable[[], LayeredSettings], *, has_address: bool, as_json: bool) -> int:
    """Gives the exit status."""
    findings = []
    for finding in _examine(load, has_address=has_address):
        findings.append(finding)
        if not as_json:  # at once, so that a hung mount shows by where this stops
            print(printable(f"{finding.verdict:<8}{finding.check}: {finding.detail}"), flush=True)
            if finding.fix:
                print(printable(f"{'':<8}fix: {finding.fix}"), flush=True)
    if as_json:
        print(json.dumps({"checks": [finding._asdict() for finding in findings]}))
    faults = {finding.check for finding in findings if finding.verdict is Verdict.FAULT}
    return 2 if "settings" in faults else 1 if faults else 0


def _examine(load: Callable[[], LayeredSettings], *, has_address: bool) -> Iterator[Finding]:
    try:
        settings, whose = choose_subject(load(), has_address=has_address)
        config = make_config(settings)
    except SettingsError as error:
        for line in str(error).split("\n"):
            detail, _, fix = line.partition("; ")
            yield Finding.fault("settings", detail, fix or _SEE_REFERENCE)
        return
    except Unavailable as error:
        detail, _, fix = str(error).partition("; ")
        yield Finding.fault("daemon", detail, fix or "give its settings file with --config")
        return
    summary = f"at most {config.pool.max_workers} workers, on {settings.http.listen}"
    yield Finding.ok("settings", f"{whose}; {summary}" if whose else summary)
    service = unit_working_on(config.output)
    yield from _check_access(settings)
    yield from check_as(service, chain(check_folders(config, service), check_hooks(settings)))
    yield from _check_cluster(settings)
    yield from check_rendering(config)


def _check_access(settings: Settings) -> Iterator[Finding]:
    has_token = settings.http.token or settings.http.token_file
    if not has_token and AccessRules(settings.http.listen.host, None).is_public_only:
        detail = (
            "other machines can reach this address and there is no token, so the page is off, "
            "and only /metrics and /healthz are served"
        )
        yield Finding.warning("access", detail, "set http.token or http.token_file")


def _check_cluster(settings: Settings) -> Iterator[Finding]:
    try:
        check_cluster(settings.cluster)
    except SettingsError as error:
        detail, _, fix = str(error).partition("; ")
        yield Finding.fault("cluster", detail, fix or "correct the path, or the file's permissions")
