"""The scrape job, the alerts and the dashboard's queries, in a real Prometheus."""

import json
import math
import re
import shutil
import signal
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.needs import need_tool
from tests.rig import PATIENCE, Rig, wait_for

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = ROOT / "config/prometheus"
RULES = SHIPPED / "photodrop.rules.yml"
ALERTS = re.findall(r"- alert: (\w+)", RULES.read_text())
DASHBOARD = json.loads((ROOT / "config/grafana/photodrop.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
STATS = [title for title, panel in PANELS.items() if panel["type"] == "stat"]
QUERIES = [(title, target["expr"]) for title in PANELS for target in PANELS[title]["targets"]]

_HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def promtool(*arguments, text=None):
    command = [need_tool("promtool"), *arguments]
    ran = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout + ran.stderr


def instance(daemon):
    return daemon.url.removeprefix("http://")


def interpolate(expression, daemons):
    """Fills in the dashboard's variables, as Grafana does."""
    chosen = "|".join(instance(daemon).replace(".", r"\\.") for daemon in daemons)
    return expression.replace("$instance", f"({chosen})").replace("$__rate_interval", "5m")


def stat_query(title):
    (target,) = PANELS[title]["targets"]
    return target["expr"]


def mapped_words(title):
    mappings = PANELS[title]["fieldConfig"]["defaults"]["mappings"]
    return {float(k): shown["text"] for each in mappings for k, shown in each["options"].items()}


def selectors(expression):
    """A selector for each series that it names: `a{b=~"c|d"}` gives `a{b="c"}` and `a{b="d"}`."""
    for name, matchers in re.findall(r"\b(photodrop_\w+|up\b)(?:\{(.*?)\})?", expression):
        yield name
        for label, values in re.findall(r'(\w+)(?:=~?|![=~])"([^"$]*)"', matchers):
            yield from (f'{name}{{{label}="{value}"}}' for value in values.split("|"))


class Prometheus:
    def __init__(self, home, daemons):
        settings = (SHIPPED / "prometheus.yml").read_text()
        targets = json.dumps([instance(daemon) for daemon in daemons])
        for old, new in {'["127.0.0.1:8470"]': targets, "15s": "500ms"}.items():
            assert settings.count(old) == 1
            settings = settings.replace(old, new)
        (home / "prometheus.yml").write_text(settings)
        shutil.copy(RULES, home)
        command = [
            "prometheus",
            f"--config.file={home}/prometheus.yml",
            f"--storage.tsdb.path={home}/data",
            "--web.listen-address=127.0.0.1:0",
        ]
        self._log = home / "prometheus.log"
        with self._log.open("w") as stream:
            self.process = psutil.Popen(command, stderr=stream)

    def wait_until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self._log.read_text()
            return "Server is ready to receive web requests" in self._log.read_text()

        wait_for(is_ready, self._log.read_text)
        sockets = self.process.net_connections()
        (port,) = (each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN)
        self._url = f"http://127.0.0.1:{port}/api/v1"

    def get(self, route, **parameters):
        try:
            url = f"{self._url}/{route}?{urlencode(parameters)}"
            with _HTTP.open(url, timeout=PATIENCE) as response:
                return json.load(response)["data"]
        except urllib.error.HTTPError as error:
            pytest.fail(f"{parameters}: {error.read().decode()}")

    def query(self, expression):
        found = self.get("query", query=expression)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def wait_for_data(self, expression, accept=bool):
        """Waits, because a late scrape hides a daemon's series until the next one."""

        def accepted():
            values = [value for _, value in self.query(expression)]
            return values if values and accept(values) else None

        return wait_for(accepted, lambda: f"{expression}: {self.query(expression)}", 0.05)

    def stat(self, title, daemons):
        """What a panel of the top row shows for each instance: a number, or its mapped words."""
        words = mapped_words(title)
        found = self.query(interpolate(stat_query(title), daemons))
        assert all(math.isfinite(value) for _, value in found), (title, found)
        return {labels.get("instance"): words.get(value, value) for labels, value in found}

    def wait_for_stat(self, title, wanted):
        shown = {instance(daemon): value for daemon, value in wanted.items()}
        wait_for(
            lambda: self.stat(title, wanted) == shown,
            lambda: f"{title}: {self.stat(title, wanted)}",
            0.05,
        )


@pytest.fixture
def other_rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("other"), forks=True)
    yield rig
    rig.close()


@pytest.fixture
def scrape(tmp_path_factory):
    need_tool("prometheus")
    started = []

    def start(*daemons):
        started.append(prometheus := Prometheus(tmp_path_factory.mktemp("prometheus"), daemons))
        prometheus.wait_until_ready()
        return prometheus

    yield start
    for prometheus in started:
        prometheus.process.kill()
        prometheus.process.wait()


def test_prometheus_answers_the_dashboard_and_the_alerts(rig, other_rig, scrape):
    """One story, as Prometheus takes five seconds to begin scraping."""
    busy, idle = rig.start(workers__min=1, workers__max=1), other_rig.start()
    prometheus = scrape(busy, idle)

    # Fresh daemons already export every series that is named, and answer every query.
    (group,) = prometheus.get("rules")["groups"]
    rules = {rule["name"]: rule["query"] for rule in group["rules"]}
    assert list(rules) == ALERTS
    named = {each for _, text in [*rules.items(), *QUERIES] for each in selectors(text)}
    assert 'photodrop_worker_restarts_total{reason="timeout"}' in named
    for selector in sorted(named):
        prometheus.wait_for_data(f"count(count by (instance) ({selector})) == 2")
    for _, expression in QUERIES:
        prometheus.wait_for_data(interpolate(expression, [idle]))

    def alarms():
        holding = {alert for alert, expression in rules.items() if prometheus.query(expression)}
        return holding - {"PhotodropDiskNearlyFull"}  # as the disk of the tests may be

    wait_for(lambda: not alarms(), alarms, 0.05)
    for title in STATS:
        wait_for(lambda title=title: prometheus.stat(title, [idle]), interval=0.05)
    prometheus.wait_for_stat("Health", {busy: "Healthy", idle: "Healthy"})
    prometheus.wait_for_stat("Time left", {busy: "Up to date", idle: "Up to date"})

    variable = DASHBOARD["templating"]["list"][1]["query"]
    selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable).groups()
    offered = prometheus.get(f"label/{label}/values", **{"match[]": selector})
    assert set(offered) == {instance(busy), instance(idle)}

    # A backlog behind a stopped worker has a time left.
    (worker,) = busy.freeze_workers(1)
    for seed in range(5):
        rig.add(f"{seed}.jpg", seed=seed)
    prometheus.wait_for_stat("Backlog", {busy: 5, idle: 0})
    time_left = interpolate(stat_query("Time left"), [busy])
    prometheus.wait_for_data(time_left, lambda values: 0 < values[0] < math.inf)

    # After some work, every query gives a number, for one daemon and for both.
    worker.resume()
    busy.wait_until_done(5)
    for daemons in [busy], [busy, idle]:
        for _, expression in QUERIES:
            prometheus.wait_for_data(
                interpolate(expression, daemons), lambda values: any(map(math.isfinite, values))
            )
    prometheus.wait_for_stat("Time left", {busy: "Up to date", idle: "Up to date"})

    # One daemon loses its folder, and the other hangs.
    rig.drop.rename(rig.home / "elsewhere")
    idle.process.send_signal(signal.SIGSTOP)
    prometheus.wait_for_stat("Health", {busy: "Folder offline", idle: "Down"})
    prometheus.wait_for_stat("Time left", {idle: "Unknown"})
    wait_for(lambda: alarms() == {"PhotodropDropFolderOffline", "PhotodropDown"}, alarms, 0.05)


def test_the_metrics_pass_promtool_and_are_documented(rig):
    text = rig.start().get("/metrics")
    assert promtool("check", "metrics", text=text) == ""
    exported = {
        family.name.removeprefix("photodrop_") + ("_total" if family.type == "counter" else "")
        for family in text_string_to_metric_families(text)
    }
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("metrics", "monitoring"))
    rows = re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE)
    assert exported | set(ALERTS) <= set(rows)


def test_the_alerts_pass_their_tests():
    promtool("check", "config", SHIPPED / "prometheus.yml")
    promtool("test", "rules", tests := SHIPPED / "photodrop.rules.test.yml")
    assert set(re.findall(r'alertname="(\w+)"', tests.read_text())) == set(ALERTS)


def test_the_top_row_names_each_state_of_a_daemon(tmp_path):
    started = 'photodrop_queue_wait_seconds_count{priority="live"}'
    working = {
        "up": 1,
        "photodrop_backlog": 90,
        "photodrop_drop_folder_up": 1,
        "photodrop_paused": 0,
        started: "0+15x20",  # a job a second
    }
    paused, offline = {"photodrop_paused": 1}, {"photodrop_drop_folder_up": 0}

    def trouble(kind):
        return {f'photodrop_trouble{{kind="{kind}"}}': 1}

    def alert(severity):
        return {f'ALERTS{{alertstate="firing",severity="{severity}"}}': 1}

    states = [
        ({}, "Healthy", 90),
        ({"photodrop_backlog": 0, started: 0}, "Healthy", "Up to date"),
        ({started: 7} | alert("critical") | alert("warning"), "See alerts", "Not moving"),
        (alert("info"), "Healthy", 90),
        (trouble("blind_mount") | trouble("watch_refused"), "Relying on scans", 90),
        (trouble("unreadable_folders"), "Unreadable folders", 90),
        (trouble("paused") | paused, "Paused", "On hold"),
        (trouble("no_workers") | paused, "No workers", "On hold"),
        (trouble("output_unwritable") | trouble("paused") | paused, "Cannot write", "On hold"),
        (trouble("low_space") | paused, "Cannot write", "On hold"),
        (trouble("quiet_hours"), "Healthy", "On hold"),
        (trouble("library_unwritable"), "Cannot write", 90),
        (trouble("output_offline") | offline, "Folder offline", "On hold"),
        (trouble("drop_emptied") | offline, "Folder offline", 90),
        ({"up": 0}, "Down", "Unknown"),
    ]
    series, wanted = [], {"Health": [], "Time left": []}
    for number, (changes, *shown) in enumerate(states):
        for selector, value in (working | changes).items():
            name, _, labels = selector.removesuffix("}").partition("{")
            series.append(
                {
                    "series": f'{name}{{job="photodrop",instance="{number}",{labels}}}',
                    "values": value if isinstance(value, str) else f"{value}x20",
                }
            )
        for title, each in zip(wanted, shown, strict=True):
            value = {word: code for code, word in mapped_words(title).items()}.get(each, each)
            wanted[title].append({"labels": f'{{instance="{number}"}}', "value": value})
    checks = [
        {"expr": stat_query(title).replace("$instance", ".+"), "eval_time": "5m", "exp_samples": s}
        for title, s in wanted.items()
    ]
    case = {"interval": "15s", "input_series": series, "promql_expr_test": checks}
    (tests := tmp_path / "tests.yml").write_text(json.dumps({"tests": [case]}))
    promtool("test", "rules", tests)


def test_every_panel_has_its_own_title_and_follows_the_variables():
    assert [each["name"] for each in DASHBOARD["templating"]["list"]] == ["datasource", "instance"]
    assert len(PANELS) == sum(panel["type"] != "row" for panel in DASHBOARD["panels"])
    for panel in PANELS.values():
        for part in panel, *panel["targets"]:
            assert part["datasource"] == {"type": "prometheus", "uid": "${datasource}"}
    for title, expression in QUERIES:
        series = re.findall(r"\b(?:photodrop_\w+|up|ALERTS)\b(\{.*?\})?", expression)
        assert all('instance=~"$instance"' in matchers for matchers in series), title
