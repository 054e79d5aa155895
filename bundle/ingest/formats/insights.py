"""The archive that OpenShift's Insights Operator uploads. It has only samples, so it cannot prove an object absent."""

import re

import msgspec

from bundle.ingest.file_reader import LIVE, FileReader, defaults_for
from bundle.ingest.files import File
from bundle.ingest.formats.folder import Folder
from bundle.ingest.object_documents import ObjectDefaults
from bundle.model import Event, LogSource, Sighting, dig
from bundle.model.objects import dig_list
from bundle.model.times import parse_time

# The operator writes objects without their kind. For these files, the fields do not identify the kind either.
_KINDS = {
    "config/version.json": ObjectDefaults("ClusterVersion", "config.openshift.io/v1", live=True),
    "config/clusteroperator": ObjectDefaults("ClusterOperator", "config.openshift.io/v1", live=True),
    "config/mutatingwebhookconfigurations": defaults_for("mutatingwebhookconfigurations"),
    "config/validatingwebhookconfigurations": defaults_for("validatingwebhookconfigurations"),
}
_POD_LOG = r"config/pod/([^/]+)/logs/([^/]+)/(?:([^/]+)_(current|previous)|[^/]+)\.log"
_CONTAINER_LOG = (
    r"(?:conditional/)?namespaces/([^/]+)/pods/([^/]+)/(?:containers/)?([^/]+)/(?:logs(-previous)?/)?([^/]+)\.log"
)


def read(folder: Folder, reader: FileReader) -> None:
    # Drop the Secrets' keys, because their values may not be masked.
    folder.take(r"config/secrets/.*")
    for _, file in folder.take(r"insights-operator/gathers\.json"):
        for report in dig_list(file.decoded(), "status_reports"):
            for error in dig_list(report, "errors"):
                reader.errors.add(file.path, str(error))
    for _, file in folder.take(r"events/[^/]+\.json"):
        _read_events(file, reader)
    for found, file in folder.take(_POD_LOG):
        reader.add_log(
            file, LogSource("container", "", found[1], found[2], found[3] or "", previous=found[4] == "previous")
        )
    for found, file in folder.take(_CONTAINER_LOG):
        previous = bool(found[4]) or found[5] == "previous"
        reader.add_log(file, LogSource("container", "", found[1], found[2], found[3], previous=previous))
    for found, file in folder.take(r"config/node/logs/([^/]+)\.log"):
        reader.add_log(file, LogSource("unit", found[1], unit="kubelet"))
    for name, file in folder.take_named(r"[^/!]+/.*"):
        default = _KINDS.get(name) or _KINDS.get(name.rpartition("/")[0], LIVE)
        if not (name.endswith(".json") and reader.add_if_objects(file, default)):
            reader.keep_unscanned([(name, file)])


def _read_events(file: File, reader: FileReader) -> None:
    """Reads events. The operator saves only five fields of an event, and the subject is not one of them."""
    items = dig(file.decoded(), "items")
    if not isinstance(items, list):
        reader.report_unparseable(file.path, [1], 0)
        return
    text = file.read()
    lines = [text.count(b"\n", 0, found.start()) + 1 for found in re.finditer(rb'"message":', text)]
    for item, line in zip(items, lines, strict=False):
        kind, reason, message = (str(dig(item, key, "")) for key in ("type", "reason", "message"))
        sighting, time = Sighting(file.path, line, msgspec.json.encode(item)), parse_time(dig(item, "lastTimestamp"))
        reader.builder.add_event(Event(sighting, kind, reason, message, first=time, last=time))
