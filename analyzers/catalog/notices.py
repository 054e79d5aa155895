"""Log lines that show no fault, but that the log scan records for later stages."""

from analyzers.catalog.rule import Rule

#: How the programs on a node announce their version.
VERSION = Rule(
    id="notice/version",
    title="",
    explanation="",
    sources=("node",),
    recovered=(
        r'Kubelet version.{0,40}kubeletVersion="?(?P<version>v[\w.+-]+)',
        r"Starting k3s (?:agent )?(?P<version>v[\w.+-]+)",
        r"Starting rke2 (?:agent )?(?P<version>v[\w.+-]+)",
        r'starting containerd.{0,200} version="?(?P<version>[\w.+~-]+)',
        r'Docker daemon.{0,200} version="?(?P<version>[\w.+~-]+)',
    ),
)
NOTICES = (VERSION,)
