"""Many boards: their figures in Prometheus, and their incidents merged by pprof."""

import json
import re
import shutil
from contextlib import contextmanager
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import scene
from harness import CHECKOUT, TIMEOUT_S
from harness.peers import free_port, unpacked
from harness.programs import PERCH_HOST, Program
from harness.promtool import promtool
from known_chains import DEBIAN_ARCHES
from manual import recipe, recipe_text
from recordings import count_by, stacks_of, wait_until

RULES = CHECKOUT / "packaging/prometheus/perch.rules.yml"
INSTALLED_RULES = f"/usr/share/perch/prometheus/{RULES.name}"
EXPORTER_PORT = 9100


def samples_by(pprof, key, *arguments):
    """From `pprof -tags`: how many samples have each value of a label."""
    listing = pprof("-tags", "-sample_index=samples", f"-tagshow=^{key}$", *arguments)
    return {value: float(count)
            for count, value in re.findall(r"^ +([\d.]+) \( *[\d.]+%\): (.*)$", listing, re.M)}


def test_pprof_merges_incidents_and_keeps_their_boards_apart(boards, workload, perch_host, pprof,
                                                             tmp_path):
    counts = {}
    for name, gate, function, target in [("a53", "gate-3", "spike", "-p spike"),
                                         ("a7", "gate-7", "onset", "-a")]:
        board = boards(name)
        program = workload("spike", board.arch)
        board.put(program.stripped)
        board.run(f"""./spike sleep=500 {function}=400 >/dev/null 2>&1 &
            perch watch {target} --interval 50ms --duration 100ms -F 500 -e cpu-clock:u 2>log &
            for try in $(seq 300); do grep -qs saved log && break; sleep 0.2; done
            kill $!; wait $!; mv perch-*.data incident.data""")
        (tmp_path / gate).mkdir()
        shutil.copytree(program.symbols, tmp_path / "build" / name)
        incident = board.get("incident.data", tmp_path / gate / "incident.data")
        counts[gate] = count_by(-1, stacks_of(perch_host, incident, "--symbols", "build"))
        assert counts[gate][function] > 20

    *_, fleet, shares, one_board = (
        Program("sh", tmp_path)("-c", f'PATH="$0:$PATH"; {line}', PERCH_HOST.parent).stdout
        for line in recipe("pprof-fleet"))
    assert "%  spike\n" in fleet and "%  onset\n" in fleet
    assert "): gate-3\n" in shares and "): gate-7\n" in shares
    assert "%  spike\n" not in one_board and "%  onset\n" in one_board
    assert samples_by(pprof, "board", "gate-3.pb.gz", "gate-7.pb.gz") == {
        gate: count.total() for gate, count in counts.items()}

    perch_host("export", "--format", "pprof", "-i", incident, "-o", "unlabelled")
    assert list(samples_by(pprof, "board", "unlabelled")) == board.run("hostname").stdout.split()


def test_the_last_label_of_a_key_counts_and_stays_text(perch_host, pprof, tmp_path):
    perch_host("export", "--format", "pprof", *scene.write(tmp_path), "-e", "cycles", "-o", "out",
               "--label", "site=old", "--label", "release=1.2", "--label", "site=a=b\x1b")
    assert samples_by(pprof, "site", "out") == {"a=b\\x1b": scene.SAMPLES}
    assert samples_by(pprof, "release", "out") == {"1.2": scene.SAMPLES}


@pytest.mark.parametrize("form, label, complaint", [
    ("pprof", "gate-7", "KEY=VALUE"), ("pprof", "=gate-7", "KEY=VALUE"),
    ("pprof", "board=", "KEY=VALUE"), ("pprof", "cpu=A53", "choose another"),
    ("folded", "board=gate-7", "is for --format pprof")])
def test_a_bad_label_is_refused(perch_host, form, label, complaint):
    assert complaint in perch_host("export", "--format", form, "--label", label, status=2).stderr


def test_each_alert_fires_for_its_own_board_only(tmp_path):
    def series(board, idle=15, available=50, mpki=1, utilized=1, written=15):
        """Ten minutes of scrapes, 15 s apart."""
        seconds = {mode: 0 for mode in ("iowait", "nice", "system", "irq", "softirq")}
        seconds |= {"idle": idle, "user": written - idle}
        values = {f'perch_cpus_{mode}_seconds_total{{cpu="0",': f"0+{step}"
                  for mode, step in seconds.items()}
        values |= {"perch_memory_size_bytes{": "100+0",
                   "perch_memory_available_bytes{": f"{available}+0",
                   'perch_stat_metric{metric="l2_mpki",': f"{mpki}+0",
                   'perch_stat_metric{metric="cpus_utilized",': f"{utilized}+0",
                   'node_textfile_mtime_seconds{file="/run/m/perch-sys.prom",': f"0+{written}",
                   'node_textfile_mtime_seconds{file="/run/m/apt.prom",': "0+0"}
        return [{"series": f'{start}instance="{board}"}}', "values": f"{steps}x40"}
                for start, steps in values.items()]

    inputs = [*series("calm", mpki=50, utilized=0.01), *series("busy", idle=0),
              *series("full", available=5), *series("missing", mpki=50),
              *series("stopped", idle=0, written=0)]
    alerts = {"PerchCoreBusy": "busy", "PerchMemoryLow": "full", "PerchCacheMisses": "missing",
              "PerchFiguresStale": "stopped"}
    firing = 'count by (alertname, instance) (ALERTS{alertstate="firing"})'
    (tmp_path / "cases.json").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [{
        "interval": "15s", "input_series": inputs, "promql_expr_test": [
            {"expr": firing, "eval_time": "4m", "exp_samples": []},
            {"expr": firing, "eval_time": "10m", "exp_samples": [
                {"labels": f'{{alertname="{name}",instance="{board}"}}', "value": 1}
                for name, board in alerts.items()]}]}]}))
    assert "SUCCESS" in promtool("test", "rules", tmp_path / "cases.json").stdout


def start_exporting(board):
    board.put(unpacked("prometheus-node-exporter", "prometheus-node-exporter",
                       DEBIAN_ARCHES[board.arch]))
    *writers, exporter = recipe("node-exporter")
    # A busy board's ten seconds take minutes here.
    writers = [line.replace("sys 10 ", "sys 1 ").replace("-I 10000", "-I 1000") for line in writers]
    board.run("\n".join(["mkdir -p /run/metrics; exec >log 2>&1", *writers]))
    # As in Debian's service, the exporter is not root.
    board.run(f"PATH=$PWD; {exporter} >/dev/null 2>&1 &", user=True)


@contextmanager
def prometheus(folder, ports):
    """Yields a function that answers a query as {board: value}."""
    (folder / "rules.yml").write_text(RULES.read_text().replace("for: 5m", "for: 0s"))
    *settings, target = recipe_text("prometheus").replace(INSTALLED_RULES, "rules.yml").splitlines()
    assert f'["gate-7:{EXPORTER_PORT}"]' in target
    (folder / "prometheus.yml").write_text("\n".join([
        "global: {scrape_interval: 10s, evaluation_interval: 1s}", *settings,
        *(target.replace(f"gate-7:{EXPORTER_PORT}", f"127.0.0.1:{port}").replace("gate-7", name)
          for name, port in ports.items())]))
    address = f"127.0.0.1:{free_port()}"

    def ask(query):
        assert server.poll() is None, (folder / "log").read_text()
        try:
            with build_opener(ProxyHandler({})).open(
                    f"http://{address}/api/v1/query?{urlencode({'query': query})}",
                    timeout=TIMEOUT_S) as reply:
                rows = json.load(reply)["data"]["result"]
        except URLError as error:
            assert getattr(error, "code", 503) == 503, error  # it is still starting
            return {}
        return {row["metric"]["board"]: float(row["value"][1]) for row in rows}

    program = Program(unpacked("prometheus", "prometheus"), folder)
    with open(folder / "log", "w") as log, program.start(
            "--config.file=prometheus.yml", "--storage.tsdb.path=data",
            f"--web.listen-address={address}", stderr=log) as server:
        yield ask


@pytest.mark.slow
def test_prometheus_scrapes_two_boards_and_alerts_on_the_busy_one(boards, tmp_path):
    busy, calm = (boards(name, private=True, forward_port=EXPORTER_PORT) for name in ("a53", "a7"))
    busy.run("sh -c 'while :; do :; done' >/dev/null 2>&1 &")
    for board in busy, calm:
        start_exporting(board)
    memory = {name: 1024 * int(board.read("/proc/meminfo").split()[1])
              for name, board in [("busy", busy), ("calm", calm)]}

    with prometheus(tmp_path, {"busy": busy.port, "calm": calm.port}) as ask:
        def from_both(query):
            return wait_until(lambda: len(answer := ask(query)) == 2 and answer)

        assert from_both("perch_memory_size_bytes") == memory
        # The emulated core runs one instruction a cycle.
        assert from_both('perch_stat_metric{metric="ipc"}')["busy"] == pytest.approx(1, abs=0.01)
        assert from_both("max_over_time(node_textfile_scrape_error[1h])") == {"busy": 0, "calm": 0}
        for name in "sys", "stat":
            from_both(f'changes(node_textfile_mtime_seconds{{file=~".*perch-{name}.*"}}[1h]) > 0')
        wait_until(lambda: ask('ALERTS{alertname="PerchCoreBusy",alertstate="firing"}')
                   == {"busy": 1})
