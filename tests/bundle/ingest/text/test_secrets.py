"""Reading a paste joins, sorts and drops lines. That must not separate a secret from the key that identifies it."""

import gzip
import re

import pytest

from bundle.ingest.text import from_text
from bundle.redact import mask
from tests.bundle.redact.planted import PLANTED, b64, leaks

ERROR = "E0203 04:05:06.100000    1 sync.go:7] failed to sync: dial tcp 10.0.0.7:443: connect: connection refused\n"
LAYOUTS = {
    "alone": "§",
    "between-log-lines": f"{ERROR}§{ERROR}",
    "under-kubectl-logs": "$ kubectl logs web\n§",
    "under-cat": "$ cat app.conf\n§",
    "in-a-fence": f"Hello, this is what we see.\n```\n{ERROR}§```\nThank you!\n",
}
STYLES = {"plain": "§\n", "reply": "> §\n", "crlf": "§\r\n"}


def pasted(text, layout, style):
    return "".join(STYLES[style].replace("§", line) for line in LAYOUTS[layout].replace("§", text).splitlines())


def imported(kubecase, folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    assert kubecase("import", folder, "-o", folder.with_suffix(".tar.gz")).exit_code == 0
    return gzip.decompress(folder.with_suffix(".tar.gz").read_bytes())


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_line_that_a_report_could_cite_holds_a_secret(layout, style):
    logs = [log for one in PLANTED for log in from_text(pasted(one.text, layout, style)).logs]
    cited = "\n".join(mask(text) for log in logs for _, text in log.lines())
    assert "REDACTED" in cited
    assert leaks(cited.encode()) == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_import_lets_no_secret_through(kubecase, tmp_path, layout):
    tickets = {f"{number}.txt": pasted(one.text, layout, "reply") for number, one in enumerate(PLANTED)}
    written = imported(kubecase, tmp_path / "in", tickets)
    assert b"REDACTED" in written
    assert leaks(written) == []


def test_a_saved_paste_has_the_bundles_own_placeholders(kubecase, tmp_path):
    line = "login with password=fake-hunter2\n"
    files = {"ticket.txt": f"$ kubectl logs web\n{line}", "kubelet.log": line}
    one, two = (re.findall(rb"REDACTED\w{12}", imported(kubecase, tmp_path / name, files)) for name in "ab")
    assert (len(one), len(set(one))) == (2, 1)
    assert one[0] != two[0]
    assert one[0].decode() not in mask(line)


def test_a_pasted_secrets_password_is_masked_where_a_log_prints_it_bare(kubecase, tmp_path):
    secret = f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\ndata:\n  password: {b64('fake4hunter')}\n"
    files = {"ticket.txt": f"$ kubectl get secret db -o yaml\n{secret}", "kubelet.log": "tried fake4hunter once\n"}
    assert re.search(rb"tried REDACTED\w{12} once", imported(kubecase, tmp_path / "in", files))
