"""A mistyped name, a signal or a closed pipe must not lose files or leave processes behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = str(Path(sys.executable).with_name("kubecase"))
SWAP = "Mar 04 10:00:00 n1 kubelet[2]: F0304 10:00:00.000000   2 server.go:233] failed to run Kubelet: Running with swap on is not supported, please disable swap! or set --fail-swap-on flag to false.\n"


@pytest.fixture
def ticket(tmp_path):
    (tmp_path / "case").mkdir()
    path = tmp_path / "case/ticket.txt"
    path.write_text(SWAP)
    return path


@pytest.mark.parametrize("text", [SWAP, "Hello, is anyone there?\n", "Mar 04 10:00:00 n1 app[1]: all is ready\n"])
@pytest.mark.parametrize("form", ["text", "json", "markdown", "html", "junit"])
def test_in_an_input_folder_a_report_replaces_only_a_report(kubecase, ticket, form, text):
    ticket.write_text(text)
    report = ticket.with_name("report")
    codes = [
        kubecase("analyze", ticket.parent, "--format", form, "-o", to).exit_code for to in (report, report, ticket)
    ]
    assert codes == [0, 0, 2] and ticket.read_text() == text
    report.write_text("We ran it, and it said:\n" + report.read_text())
    assert kubecase("analyze", ticket.parent, "-o", report).exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "code"), [(("analyze", "--fail-on", "critical"), 1), (("replay",), 141), (("grep", "swap"), 0)]
)
def test_a_closed_pipe_never_makes_a_check_pass(ticket, arguments, code):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PROGRAM, *arguments, ticket], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_signal_removes_the_kubeconfig_of_serve(ticket, tmp_path, number):
    config = tmp_path / "kubeconfig"
    command = [PROGRAM, "serve", ticket, "-o", config]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as server:
        assert b"Serving" in server.stderr.readline() and config.exists()
        server.send_signal(number)
    assert not config.exists()


def test_sigterm_ends_the_workers_too():
    program = """
import multiprocessing, time
from concurrent.futures import ProcessPoolExecutor
from analyzers.cli.signals import unwind_on_signals
unwind_on_signals()
with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
    slow = pool.submit(time.sleep, 60)
    pool.submit(time.sleep, 0.1).result()
    print("working", flush=True)
    slow.result()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"working\n"
        parent.terminate()
        # The pipes close only when every worker has gone.
        assert b"Terminated" in parent.communicate(timeout=30)[1]


@pytest.mark.parametrize(
    "arguments",
    [("grep", "password"), ("timeline",), *(("analyze", "--format", form) for form in ("text", "json", "html"))],
)
def test_placeholders_are_numbered_and_paths_stay_as_given(kubecase, toy_rules, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    Path("a.log").write_text("2030-03-04T10:00:00Z ERROR password=tr0ub4dor3x the frame is cracked\n")
    rules = () if arguments[0] == "grep" else ("--rules", toy_rules)
    output = kubecase(*arguments, "a.log", *rules).stdout
    assert "password=REDACTED-1 " in output
    assert "REDACTED0" not in output and str(tmp_path) not in output
