import json
import shlex

import pytest
from click.testing import CliRunner

from analyzers.main import main
from tests.bundle.redact.test_sweep import pod, write_and_read

KEPT = {
    "named": "web-tls",
    "password-like": "Marmot2031",
    "id-like": "7be04c1a-52d9-4f63-9a08-3c6e1d2f8b57",
    "e-mail": "it+ops@example.com",
}


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.fixture
def case(tmp_path):
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}, "data": {"a": "secret: web-tls"}}
    log = "started\nsigned in as Marmot2031, it+ops@example.com; getty@tty1.service\n"
    write_and_read(
        tmp_path, [config, pod(CLIENT_ID=KEPT["id-like"], GIT_COMMIT="3f1b0c5a9e" * 4, PASSWORD="gone1234"), log]
    )
    return tmp_path / "case.tar.gz"


def test_what_was_kept_is_listed_by_group_with_its_place(case):
    groups = json.loads(run("inspect", "--review", case, "--format", "json").output)["groups"]
    assert {group["group"]: [one["value"] for one in group["values"]] for group in groups} == {
        group: [value] for group, value in KEPT.items()
    }
    assert groups[1]["values"][0]["places"] == ["case/logs/pods/shop/web/app.log:2"]
    assert groups[2]["values"][0]["places"] == ["Pod shop/web, CLIENT_ID"]


def test_each_printed_command_masks_its_group(case):
    commands = [shlex.split(line) for line in run("inspect", "--review", case).output.splitlines() if "redact " in line]
    for command, value in zip(commands, KEPT.values(), strict=False):
        assert run(*command[1:]).exit_code == 0
        after = run("inspect", "--review", case.with_name("case-checked.tar.gz")).output
        assert [one for one in KEPT.values() if one not in after] == [value]
    assert [command[5] for command in commands] == ["--pattern"] * 4 + ["--pseudonymize"]


def test_an_input_that_was_never_redacted_is_not_printed(tmp_path):
    (tmp_path / "ticket.txt").write_text("signed in as Marmot2031\n")
    result = run("inspect", "--review", tmp_path / "ticket.txt")
    assert result.exit_code == 2
    assert "kubecase import" in result.output
