"""The public API. Exported names must stay, so a change here needs a reason."""

import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import pytest

import analyzers
import bundle
from analyzers import analyze, testing
from analyzers.testing import assert_finding, assert_healthy, assert_replays, make_bundle

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/api.md").read_text()
EXPORTS = {
    bundle: "Bundle Certificate Claim Clock Disk Event Evidence Gap KubecaseError Log LogSource Memory Node Object Pod Ref Service Unit Workload open_bundle",
    analyzers: "Analysis Finding Hit Match analyze check complete",
    testing: "assert_finding assert_healthy assert_replays make_bundle",
}
MEMBERS = {
    getattr(bundle, name, None) or getattr(analyzers, name): re.findall(r"\w+", members)
    for name, members in re.findall(r"^\| `([A-Z]\w+)` \| (.+) \|$", PAGE, re.MULTILINE)
}


@pytest.mark.parametrize("module", EXPORTS, ids=lambda module: module.__name__)
def test_the_exports_are_pinned_and_documented(module):
    assert module.__all__ == EXPORTS[module].split()
    assert all(getattr(module, name).__name__ == name and f"`{name}" in PAGE for name in module.__all__)
    assert not hasattr(module, "BundleReader")


def test_importing_the_packages_loads_nothing_heavy():
    code = (
        "import sys, analyzers, bundle; print(*sorted(n for n in sys.modules if n.startswith(('analyzers', 'bundle'))))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "analyzers bundle bundle.errors\n"


def test_the_code_on_the_page_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), {})
    printed = capsys.readouterr().out
    assert all(words in printed for words in (" runs ", " lines\n", "BackOff", "images/registry-unreachable"))


def test_each_documented_member_exists():
    assert len(MEMBERS) > 15
    for kind, members in MEMBERS.items():
        assert set(members) <= {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}, kind


def test_documented_members_expose_no_type_of_a_library_or_the_index():
    def packages(value):
        yield type(value).__module__
        if isinstance(value, Mapping | list | tuple):
            for item in value.values() if isinstance(value, Mapping) else value:
                yield from packages(item)
        for kind, members in MEMBERS.items():
            for member in members if isinstance(value, kind) else ():
                yield from packages(getattr(value, member))

    opened = bundle.open_bundle(ROOT / "samples/lab-broken/input.tar.gz")
    things = [opened, analyze(opened), opened.facts(bundle.Unit), *map(opened.all, opened.kinds)]
    seen = set(packages(things))
    assert "bundle.model.pods" in seen
    assert not [name for name in seen if name.startswith(("msgspec", "hyperscan", "bundle.archive"))]


def test_a_tiny_bundle_takes_each_kind_of_input():
    tiny = make_bundle(
        """
        $ kubectl get nodes
        NAME   STATUS     ROLES    AGE   VERSION
        n1     NotReady   <none>   9d    v1.33.0
        """,
        objects=[{"kind": "ConfigMap", "metadata": {"name": "a", "namespace": "mill"}}],
        logs={"mill/loom-0/main": "one", "kubelet@n1": "two"},
        listed=["ConfigMap"],
        captured="2030-03-17T17:46:40Z",
    )
    assert tiny.get(bundle.Node, "n1").ready is False and tiny.captured == 1_900_000_000
    assert [tiny.absent(bundle.Ref.to("ConfigMap", name, "mill")) for name in "ab"] == [False, True]
    assert {str(tiny.writer_of(log.source)) for log in tiny.logs} == {"Pod mill/loom-0", "unit kubelet on n1"}


@pytest.mark.parametrize("wrong", [{"logs": {"mill/loom-0": ""}}, {"captured": "noon"}, {"objects": [{}]}])
def test_a_mistake_in_a_tiny_bundle_is_refused(wrong):
    with pytest.raises(ValueError, match=r"not '|no kind"):
        make_bundle(**wrong)


@pytest.mark.parametrize(
    "wrong", [{"subject": "loom-1"}, {"role": "noise"}, {"severity": "info"}, {"caused_by": "toy/cracked"}]
)
def test_assert_finding_fails_on_each_detail(toy_rules, wrong):
    analysis = analyze(make_bundle(logs={"mill/loom-0/main": "the spindle left is jammed"}), rules=toy_rules)
    assert (
        assert_finding(analysis, "toy/jammed", subject="Pod mill/loom-0", role="cause", severity="warning").count == 1
    )
    with pytest.raises(AssertionError, match=r"found toy/jammed \(cause, warning\): Pod mill/loom-0"):
        assert_finding(analysis, "toy/jammed", **wrong)


def test_assert_finding_follows_links_and_takes_history_only_when_asked(toy_rules):
    logs = {
        "mill/loom-0/main": "the spindle left is jammed\nERROR out of cloth",
        "mill/old-0/main": "the spindle up is jammed\nall spindles turn again",
    }
    analysis = analyze(make_bundle(logs=logs), rules=toy_rules)
    assert_finding(analysis, "unrecognized/log-error", caused_by="toy/jammed")
    assert assert_finding(analysis, "toy/jammed", subject="old-0", severity="info").history
    with pytest.raises(AssertionError, match="history"):
        assert_finding(analysis, "toy/jammed", subject="old-0")


def test_the_other_assertions_can_fail(toy_rules, tmp_path):
    with pytest.raises(AssertionError, match="toy/cracked"):
        assert_healthy(analyze(make_bundle(logs={"kubelet@n1": "the frame is cracked"}), rules=toy_rules))
    with pytest.raises(AssertionError, match="holds no cases"):
        assert_replays(tmp_path)
    (tmp_path / "ticket.txt").write_text("the frame is cracked")
    with pytest.raises(AssertionError, match=r"ticket\.txt: unrecorded"):
        assert_replays(tmp_path)
