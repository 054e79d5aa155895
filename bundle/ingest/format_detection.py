"""Detects each bundle among the input's files by its marker files, and calls the reader of its format."""

import importlib
import re
from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

from bundle.ingest.file_reader import FileReader
from bundle.ingest.files import File, Files
from bundle.ingest.formats.folder import Folder
from bundle.ingest.limits import Limits
from bundle.ingest.links import links_gap
from bundle.ingest.loose_files import read_loose_files
from bundle.model import BundleBuilder, Listing
from bundle.model.coverage import DAMAGE_CODES


class Format(NamedTuple):
    """`marker` matches paths relative to the bundle's root. It matches many, because any one file may be missing.

    The module has `read(folder, reader)`, and `captured(folder)` if the tool records the capture time.
    """

    name: str
    module: str
    marker: str


FORMATS = (
    Format("Troubleshoot", "troubleshoot", r"cluster-resources/.*\.(?:json|yaml|log)|host-collectors/.+/.+"),
    Format("support-bundle-kit", "bundle_kit", r"yamls/(?:cluster|namespaced)/.+\.yaml|bundleGenerationError\.log"),
    Format(
        "must-gather",
        "must_gather",
        r"cluster-scoped-resources/.+\.yaml|host_service_logs/.+"
        r"|namespaces/[^/]+/(?:core/.+\.yaml|pods/.+/logs/(?:current|previous|rotated).*)",
    ),
    Format("sosreport", "sos", r"sos_commands/.+"),
    Format(
        "Rancher logs collector",
        "rancher",
        r"systeminfo/(?:hostname|dfh|dmesg|date)|collector-output\.log"
        r"|(?:rke2|k3s|rke|kubeadm)/(?:kubectl/(?:nodesdescribe|api-resources|poddescribe/.+)|crictl/psa|podlogs/.+)",
    ),
    Format("OpenShift Insights", "insights", r"insights-operator/gathers\.json|config/clusteroperator/[^/]+\.json"),
    Format("Talos support bundle", "talos", r"[^/]+/service-logs/[^/]+\.state"),
    Format("Cilium sysdump", "cilium", r"(?:k8s-pods|k8s-nodes|cilium-configmap)-\d{8}-\d{6}\.yaml"),
    Format("istioctl bug-report", "istio", r"cluster/(?:k8s-resources|cluster-context)|bug-report\.log"),
    Format("EKS log collector", "eks", r"system/instance-id\.txt|kernel/dmesg\.current"),
    Format("AKS Periscope", "periscope", r"(?:kubeletcmd/)?kubeletcmd|(?:podscontainerlogs|kubeobjects)/[^/]+"),
    Format("kind export logs", "kind", r"kind-version\.txt"),
    Format("cluster-info dump", "cluster_info", r"[^/]+/replication-controllers\.(?:json|yaml|txt)"),
)
_MARKER = re.compile(r"(?:^|(?<=/))(?:" + "|".join(f"({format.marker})" for format in FORMATS) + ")$")
_KUBECASE_MANIFEST = re.compile(r"(?:^|(?<=/))manifest(?:\.copy)?\.json$")


class _DetectedBundle(NamedTuple):
    format: Format
    module: ModuleType
    folder: Folder
    captured: float | None


def read_files(files: Files, builder: BundleBuilder, limits: Limits) -> None:
    reader = FileReader(builder, limits)
    damaged = any(gap.code in DAMAGE_CODES for gap in builder.gaps)
    loose = Folder("", dict(sorted(files.items())), damaged=damaged)
    _read_kubecase_bundles(loose, builder)
    # If several nodes' archives contain the same data, only the first copy is read. So the newest archive goes first.
    for format, module, folder, captured in sorted(_detect_bundles(loose), key=lambda found: -(found.captured or 0)):
        listings = len(builder.listings)
        module.read(folder, reader)
        builder.listings += _cluster_wide_listings(builder.listings[listings:], reader)
        builder.formats.append(format.name)
        builder.captured = max(filter(None, (builder.captured, captured)), default=None)
        loose.files |= {folder.root + name: file for name, file in folder.files.items()}
        # The files that the tool leaves beside its folder are part of the bundle too.
        if beside := getattr(module, "FILES_BESIDE_FOLDER", None):
            reader.keep_unscanned(loose.take_named(re.escape(re.sub(r"[^/]*/$", "", folder.root)) + f"(?:{beside})"))
    read_loose_files(loose, reader, files)
    builder.gaps += [links_gap(reader.outside_links)] if reader.outside_links else []
    builder.gaps += filter(None, (*reader.errors.gaps(), reader.missing_host_logs_gap()))


def _read_kubecase_bundles(loose: Folder, builder: BundleBuilder) -> None:
    manifests = (_KUBECASE_MANIFEST.search(name) for name in loose.files if "manifest" in name)
    for root in sorted({found.string[: found.start()] for found in manifests if found}):
        from bundle.archive.reader import read_members

        if read_members(_files_under(root, loose), builder):
            loose.take(re.escape(root) + (".+" if root else r"manifest(?:\.copy)?\.json|[^/!]+/.+"))


def _detect_bundles(loose: Folder) -> Iterator[_DetectedBundle]:
    """Finds the bundles. Inner bundles come first, so that an outer bundle does not take their files."""
    roots: dict[str, Format] = {}
    for name in loose.files:
        if found := _MARKER.search(name):
            roots.setdefault(name[: found.start()], FORMATS[(found.lastindex or 1) - 1])
    for root, format in sorted(roots.items(), reverse=True):
        folder = Folder(root, _files_under(root, loose), damaged=loose.damaged)
        if len(folder.files) < 2:
            continue  # A person picked this single file out of a bundle, so read it as a loose file.
        module = importlib.import_module(f"bundle.ingest.formats.{format.module}")
        for name in folder.files:
            del loose.files[root + name]
        yield _DetectedBundle(format, module, folder, module.captured(folder) if hasattr(module, "captured") else None)


def _files_under(root: str, loose: Folder) -> dict[str, File]:
    return {name[len(root) :]: file for name, file in loose.files.items() if name.startswith(root)}


def _cluster_wide_listings(listings: list[Listing], reader: FileReader) -> list[Listing]:
    """Cluster-wide listings for the kinds that were listed in every namespace."""
    if Listing("", "Namespace") not in listings or not reader.namespaces:
        return []
    scopes: dict[tuple[str, str], set[str | None]] = {}
    for listing in listings:
        if listing.complete and not listing.selector:
            scopes.setdefault((listing.group, listing.kind), set()).add(listing.namespace)
    return [Listing(*kind) for kind, listed in scopes.items() if reader.namespaces <= listed]
