"""A few rules about an invented program, so that engine tests do not depend on the built-in ones."""

import json
import textwrap

from analyzers import analyze
from bundle.model import Block, BundleBuilder, Listing, Log, LogSource, Sighting
from bundle.model.times import format_time

NOW = 1_900_000_000.0

RULES = r"""
[[rule]]
id = "toy/jammed"
patterns = ['the spindle (?P<spindle>\S+) is jammed']
recovered = ['all spindles turn again']
causes = { unit-failing = "unit", connection-failing = "dependency", pod-not-ready = "owner" }
title = "{subject} has a jammed spindle {spindle*}"
explanation = "Seen {count} times."
remedy = "Run `oil {spindle}`."

[[rule]]
id = "toy/no-thread"
severity = "critical"
generic = true
patterns = ['no thread from (?P<address>\S+)', 'is jammed']
shows = ["connection-failing"]
title = "{subject} gets no thread"
explanation = "Its supplier is silent."

[[rule]]
id = "toy/squeak"
role = "noise"
patterns = ['the spindle spare is jammed']
title = "The spare spindle squeaks"
explanation = "It is never used."

[[rule]]
id = "toy/cracked"
lasting = true
patterns = ['the frame is cracked']
title = "The frame is cracked"
explanation = "It stays so."
"""


def write_rules(folder, toml=RULES, python=""):
    folder.mkdir(exist_ok=True)
    (folder / "toy.toml").write_text(textwrap.dedent(toml))
    if python:
        (folder / "toy.py").write_text(textwrap.dedent(python))
    return folder


def stamped(*lines):
    """Lines given as (seconds before the capture, text)."""
    return "".join(f"{format_time(NOW - age)} {text}\n" for age, text in lines)


class Mill:
    """A small cluster in the namespace `mill`."""

    def __init__(self):
        self.builder = BundleBuilder()
        self.builder.captured = NOW
        self.builder.listings.append(Listing("", "Pod"))

    def add(self, document):
        raw = json.dumps(document).encode()
        self.builder.add_document(raw, Sighting("objects.jsonl", 1, raw))
        return self

    def pod(self, name, *, ready=True, log=""):
        app = name.partition("-")[0]
        owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": app}
        metadata = {"name": name, "namespace": "mill", "uid": name, "labels": {"app": app}, "ownerReferences": [owner]}
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]}
        self.add({"kind": "Pod", "metadata": metadata, "spec": {"nodeName": "n1"}, "status": status})
        return self.log(name, log) if log else self

    def log(self, pod, text):
        source = LogSource("container", namespace="mill", pod=pod, container="main")
        self.builder.logs.append(Log(source, f"{pod}.log", [Block.of(text.encode())]))
        return self

    def service(self, name):
        metadata = {"name": name, "namespace": "mill", "uid": name}
        return self.add({"kind": "Service", "metadata": metadata, "spec": {"selector": {"app": name}}})

    def findings(self, rules):
        return [item for item in analyze(self.builder.build(), rules=[rules]).findings if item.rule.startswith("toy/")]
