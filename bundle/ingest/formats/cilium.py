"""`cilium sysdump`: one flat folder, with the time of the run in every name."""

from bundle.ingest.file_reader import LIVE, FileReader, defaults_for
from bundle.ingest.formats.folder import Folder
from bundle.ingest.source_finder import SourceFinder
from bundle.model import LogSource

_TIME = r"-\d{8}-\d{6}"


def read(folder: Folder, reader: FileReader) -> None:
    folder.take(rf"[^/]*-secret{_TIME}\.yaml")
    # These are listed in all namespaces. The other files hold Cilium's own objects.
    lists = "pods|nodes|services|endpoints|endpointslices|events|namespaces|networkpolicies|leases"
    for found, file in folder.take(rf"k8s-({lists}){_TIME}\.yaml"):
        reader.add_listing(file, defaults_for(found[1]), None)
    for name, file in folder.take_named(rf"[^/]+{_TIME}\.yaml"):
        if not reader.add_if_objects(file, defaults_for("configmaps") if "-configmap-" in name else LIVE):
            reader.keep_unscanned([(name, file)])
    finder = SourceFinder(reader.builder, {})
    for found, file in folder.take(rf"logs-([^/]+){_TIME}(-prev)?\.log"):
        source = finder.pod_source(found[1] + (found[2] or ""))
        reader.add_log(file, source or LogSource("container", app=found[1], previous=bool(found[2])))
    reader.keep_unscanned(folder.take_named(rf".*{_TIME}.*|sysdump\.log"))
