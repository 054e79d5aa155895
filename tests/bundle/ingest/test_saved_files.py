"""Documents, links, split archives and large files: each is read, or is a gap that says what to send."""

import gzip
import json
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from bundle.errors import KubecaseError
from bundle.ingest import open_inputs
from bundle.model import Origin
from tests.bundle.ingest import forms
from tests.bundle.ingest.packed import container_logs, lines, opened, tar, write, zipped

LINE = "Mar 04 10:00:00 n1 kubelet[2]: F0304 10:00:00.000000 2 server.go:233] failed to run Kubelet: Running with swap on is not supported, please disable swap!"
PODS = "NAME    READY   STATUS    RESTARTS   AGE\nweb-0   0/1     Pending   0          5m\n"
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
NOISE = "".join(f"Mar 04 09:00:00 n1 app[1]: request {os.urandom(8).hex()}\n" for _ in range(5000))


def codes(bundle):
    return [gap.code for gap in bundle.gaps]


def test_evidence_in_a_document_names_its_part(tmp_path):
    sent = forms.mail(LINE + "\n", attachments=[("notes.docx", forms.word("\n" + LINE.replace("n1", "n2")))])
    places = {(log.path, number) for log in opened(tmp_path, sent, "a.eml").logs for number, _ in log.lines()}
    assert {(path.rpartition("a.eml")[2], number) for path, number in places} == {("!/body", 1), ("!/notes.docx!/text", 2)}  # fmt: skip


def test_evidence_in_a_pdf_names_its_page(tmp_path):
    (log,) = opened(tmp_path, forms.pdf(f"Hello,\nI see this:\n{LINE}\n", lines_a_page=2), "a.pdf").logs
    assert log.blocks[0].origin == Origin(f"{tmp_path}/a.pdf#page=2", 1)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (forms.word(LINE, **{"word/media/image1.png": PICTURE}), "binary"),
        (forms.mail(LINE, attachments=[("screen.png", PICTURE)]), "binary"),
        (forms.page(LINE).replace("<h1>", '<img src="a.png"><h1>'), "binary"),
        (forms.mail(LINE, attachments=[("a.pdf", b"%PDF-1.7\nbroken")]), "unreadable"),
        (forms.mail(LINE, attachments=[("a.txt", NOISE.encode())])[:5000], "unreadable"),
    ],
    ids=["word", "mail", "page", "damaged", "cut"],
)
def test_what_a_document_holds_besides_text_is_a_gap(tmp_path, content, code):
    bundle = opened(tmp_path, content)
    assert (LINE in lines(bundle), codes(bundle)) == (True, [code])


def test_an_export_keeps_each_lines_pod_and_its_order(tmp_path):
    rows = [("2031-03-04T09:00:02Z", "web-0", 'said "two"'), ("2031-03-04T09:00:01Z", "db-0", "other"), ("2031-03-04T09:00:00Z", "web-0", "one")]  # fmt: skip
    assert container_logs(opened(tmp_path, forms.table([("@timestamp", "kubernetes.pod_name", "log"), *rows]))) == {
        ("", "web-0", "", False): '2031-03-04T09:00:00.000Z one\n2031-03-04T09:00:02.000Z said "two"',
        ("", "db-0", "", False): "2031-03-04T09:00:01.000Z other",
    }


@pytest.mark.parametrize("prefix", ["{} app ", "shop {} app ", "[pod/{}/app] ", "[{} app] "])
def test_a_prefix_names_each_lines_pod(tmp_path, prefix):
    pods = ["web-5f7c9d8b64-x2k4p", "cart-6d8f9c7b54-q9w2z"]
    text = "".join(f"{prefix.format(pod)}ERROR from {pod[:3]} {number}\n" for number in (1, 2) for pod in pods)
    found = {pod: text for (_, pod, _, _), text in container_logs(opened(tmp_path, text)).items()}
    assert found == {pod: f"ERROR from {pod[:3]} 1\nERROR from {pod[:3]} 2" for pod in pods}


@pytest.mark.parametrize("prefix", ["none", "github"])
def test_a_table_deep_in_a_large_file(tmp_path, prefix):
    text = NOISE * 6 + "$ kubectl get pods -n shop\n" + PODS + "$ journalctl\n" + NOISE * 6
    (pod,) = opened(tmp_path, forms.PREFIXES[prefix](text)).all("Pod")
    assert (pod.namespace, pod.sightings[0].line) == ("shop", 30_003)


def link(target):
    entry = tarfile.TarInfo()
    entry.type, entry.linkname = tarfile.SYMTYPE, target
    return entry


def test_a_link_is_followed_only_within_the_input(tmp_path):
    write(tmp_path, {"outside.log": "secret", "case/data/0.log": LINE})
    (tmp_path / "case/kubelet.log").symlink_to("data/0.log")
    (tmp_path / "case/other.log").symlink_to(tmp_path / "outside.log")
    bundle = open_inputs([tmp_path / "case"])
    assert [(log.path, log.source.unit) for log in bundle.logs] == [("kubelet.log", "kubelet")]
    assert [(gap.source, gap.code) for gap in bundle.gaps] == [("other.log", "unreadable")]


def test_a_packed_link_finds_its_target_under_another_root(tmp_path):
    name = f"copy/containers/web-0_shop_app-{'0' * 64}.log"
    bundle = opened(tmp_path, {name: link("/var/log/store/a/0.log"), "copy/store/a/0.log": "one"})
    assert (container_logs(bundle), len(bundle.logs)) == ({("shop", "web-0", "app", False): "one"}, 1)


@pytest.mark.parametrize("archive", [tar({"a.log": NOISE + LINE}, "w:gz"), tar({"a.log": NOISE + LINE}), zipped({"a.log": NOISE + LINE})], ids=["tgz", "tar", "zip"])  # fmt: skip
def test_a_split_archive_is_joined(tmp_path, archive):
    (tmp_path / "whole").write_bytes(archive)
    (folder := tmp_path / "parts").mkdir()
    subprocess.run(["split", "-n", "3", tmp_path / "whole", folder / "x"], check=True)
    for inputs in ([folder], sorted(folder.iterdir(), reverse=True)):
        bundle = open_inputs(inputs)
        assert (lines(bundle)[-1], codes(bundle)) == (LINE, [])
    (folder / "xab").unlink()
    assert codes(open_inputs([folder]))


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis"])
def test_names_in_a_code_page_stay_distinct(tmp_path, encoding):
    archive = zipped({"AAAA.log": LINE, "BBBB.log": LINE + "!"}, zipfile.ZIP_STORED)
    archive = archive.replace(b"AAAA", "本番".encode(encoding)).replace(b"BBBB", "日志".encode(encoding))
    assert len({log.path for log in opened(tmp_path, archive).logs}) == 2


def test_an_archive_that_powershell_saved_as_text(tmp_path):
    with pytest.raises(KubecaseError, match="PowerShell"):
        opened(tmp_path, gzip.compress(NOISE.encode()).decode("cp437").encode("utf-16"), "case.tar.gz")


def test_an_integer_written_as_a_float_is_served_as_an_integer(tmp_path):
    from analyzers.serve.store import Store
    from bundle.model.kinds import find_kind

    node = "apiVersion: v1\nkind: Node\nmetadata:\n  name: n1\nstatus:\n  images:\n  - sizeBytes: 1.194914199e+09\n"
    bundle = opened(tmp_path, node, "node.yaml")
    served = Store(bundle).document(find_kind("Node"), bundle.all("Node")[0])
    assert json.dumps(served["status"]) == '{"images": [{"sizeBytes": 1194914199}]}'


@pytest.mark.browser
def test_a_page_that_a_browser_saved_and_printed(tmp_path):
    from playwright.sync_api import sync_playwright

    from tests.analyzers.report.test_html import QUIET

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    text = f"$ kubectl get pods\n{PODS}$ journalctl\n" + "".join(f"{LINE} {'a-b ' * size}end\n" for size in range(40))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=QUIET).new_page()
        page.set_content(forms.page(text).replace("color: red", "white-space: pre-wrap"))
        saved = page.context.new_cdp_session(page).send("Page.captureSnapshot")["data"]
        printed = page.pdf(display_header_footer=True)
    for content in (printed, saved):
        bundle = opened(tmp_path, content)
        assert [pod.name for pod in bundle.all("Pod")] == ["web-0"]
        assert [line for line in lines(bundle) if line != "Ticket 7"] == text.splitlines()[4:]


@pytest.mark.parametrize("header", [[], [("时间", "容器组", "日志内容")]])
def test_an_export_without_a_known_header(tmp_path, header):
    rows = [(f"2031-03-04T09:00:0{second}Z", "web-0", f'said "{second}"') for second in (2, 1)]
    assert container_logs(opened(tmp_path, forms.table([*header, *rows]))) == {
        ("", "web-0", "", False): '2031-03-04T09:00:01.000Z said "1"\n2031-03-04T09:00:02.000Z said "2"'
    }


def test_a_log_with_a_comma_in_its_time_is_no_table(tmp_path):
    text = [f"2031-03-04 09:00:0{second},123 INFO the worker started" for second in range(3)]
    assert lines(opened(tmp_path, "\n".join(text))) == text


def test_a_manifest_that_is_commented_out_stays_so(tmp_path):
    assert not opened(tmp_path, forms.PREFIXES["bats"]("apiVersion: v1\nkind: Pod\nmetadata:\n  name: web-0\n")).kinds


def test_dockers_json_log_is_a_log_and_no_export(tmp_path):
    text = [json.dumps({"log": f"line {number}\n", "stream": "stdout", "time": f"2031-03-04T09:00:0{number}Z"}) for number in range(5)]  # fmt: skip
    assert lines(opened(tmp_path, {"logs/web.log": "\n".join(text)})) == text
