"""Amazon's EKS log collector. Each archive has the logs of one Linux node, and no objects."""

from bundle.ingest.file_reader import FileReader
from bundle.ingest.formats.folder import Folder
from bundle.ingest.formats.host_logs import add_host_logs, system_logs
from bundle.ingest.formats.pod_logs import add_pod_logs
from bundle.model import LogSource

_JOURNALS = (
    r"kubelet/(kubelet)\.log",
    r"containerd/(containerd)-log\.txt",
    r"docker/(docker)\.log",
    r"sandbox-image/(sandbox-image)-log\.txt",
    r"nodeadm/(nodeadm-[a-z-]+)\.log",
    r"var_log/(cloud-init)-output\.log",
    r"var_log/(user-data)\.log",
)


def read(folder: Folder, reader: FileReader) -> None:
    node = "".join(folder.text("kernel/uname.txt").lower().split()[1:2])
    logs = [(file, LogSource("unit", unit=found[1])) for name in _JOURNALS for found, file in folder.take(name)]
    logs += system_logs(folder, "var_log/")
    kernel = folder.take(r"kernel/dmesg\.human\.current") or folder.take(r"kernel/dmesg\.current")
    add_host_logs(reader, [*logs, *((file, LogSource("kernel")) for _, file in kernel)], node, None)
    add_pod_logs(folder, reader, node)
    # The VPC CNI plugin writes to files on the node, and writes almost nothing to its container's log.
    for _, file in folder.take(r"var_log/aws-routed-eni/(?:ipamd|plugin|network-policy-agent)[^/]*\.log(?:\.gz)?"):
        reader.add_log(file, LogSource("container", node, "kube-system", app="aws-node"))
    for name, file in folder.take_named(r"storage/(?:mounts|inodes)\.txt|system/services\.txt"):
        reader.add_host_facts(file, name, node)
    reader.keep_unscanned(folder.take_named(r"[^/!]+/.*"), node)
