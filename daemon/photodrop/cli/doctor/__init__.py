"""`photodrop doctor`: checks what the daemon depends on, and leaves everything as it was."""

import json
from collections.abc import Callable, Iterator

from photodrop.cli.doctor.finding import Finding, Verdict
from photodrop.cli.doctor.folders import check_folders
from photodrop.cli.doctor.rendering import check_rendering
from photodrop.cli.layers import LayeredSettings
from photodrop.cli.text import printable
from photodrop.cli.wiring import make_config
from photodrop.settings.values import SettingsError
from photodrop.web.access import AccessRules


def run_doctor(load: Callable[[], LayeredSettings], *, as_json: bool) -> int:
    """Gives the exit status."""
    findings = []
    for finding in _examine(load):
        findings.append(finding)
        if not as_json:  # at once, so that a hung mount shows by where this stops
            print(printable(f"{finding.verdict:<8}{finding.check}: {finding.detail}"), flush=True)
            if finding.fix:
                print(printable(f"{'':<8}fix: {finding.fix}"), flush=True)
    if as_json:
        print(json.dumps({"checks": [finding._asdict() for finding in findings]}))
    faults = {finding.check for finding in findings if finding.verdict is Verdict.FAULT}
    return 2 if "settings" in faults else 1 if faults else 0


def _examine(load: Callable[[], LayeredSettings]) -> Iterator[Finding]:
    try:
        settings = load().settings
        config = make_config(settings)
    except SettingsError as error:
        for line in str(error).split("\n"):
            yield Finding.fault("settings", line, "see photodrop.toml in config/ for every setting")
        return
    yield Finding.ok(
        "settings", f"at most {config.pool.max_workers} workers, on {settings.http.listen}"
    )
    has_token = settings.http.token or settings.http.token_file
    if not has_token and AccessRules(settings.http.listen.host, None).is_public_only:
        detail = "off loopback with no token, only /metrics and /healthz are served"
        yield Finding.warning("access", detail, "set http.token or http.token_file")
    yield from check_folders(config)
    yield from check_rendering(config)
