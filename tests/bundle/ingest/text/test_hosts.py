import re

import pytest

from bundle.ingest.text import from_text, host_facts
from bundle.model import Certificate, Clock, Disk, LogSource, Memory, Unit
from tests.bundle.ingest.text.pasted import STATUS, scanned

GIB = 1 << 30


@pytest.mark.parametrize(
    "text",
    [
        STATUS,
        re.sub(r"(?m)^ +", "", STATUS),
        STATUS.partition("\n")[2],
        STATUS.replace("Tue", "二").replace("Mar 03", "3月 03"),
    ],
)
def test_systemctl_status(text):
    bundle = from_text(text)
    unit = bundle.unit("k3s", "node1")
    assert (unit.active, unit.sub, unit.result, unit.enabled, unit.exit_status) == (
        "activating",
        "auto-restart",
        "exit-code",
        True,
        2,
    )
    # The journal lines show that CST means US Central time here.
    assert (unit.since, unit.age, bundle.captured) == (1772532000, 65, 1772532065)
    assert [log.source for log in bundle.logs] == [LogSource("unit", "node1", unit="k3s", utc_offset=-6 * 3600)]
    assert len(scanned(bundle)) == 2


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        (
            "Id=a.service\nActiveState=failed\nNRestarts=4\nStateChangeTimestamp=Tue 2026-03-03 10:00:00 UTC\n\nNRestarts=0\nId=b.service\nLoadState=not-found\n",
            Unit,
            [{"name": "a", "active": "failed", "restarts": 4, "since": 1772532000}, {"name": "b", "load": "not-found", "restarts": 0}],
        ),
        ("  UNIT  LOAD  ACTIVE SUB  DESCRIPTION\n● iscsid.service loaded failed failed iSCSI daemon\n", Unit, [{"name": "iscsid", "active": "failed"}]),
        ("Filesystem  Size  Used Avail Use% Mounted on\n/dev/sda1  20G  19G  0 100% /var/lib\n", Disk, [{"mount": "/var/lib", "device": "/dev/sda1", "size": 20 * GIB, "available": 0, "used_percent": 100}]),
        ("Filesystem Type 1024-blocks Used Available Capacity Mounted on\noverlay ext4 2048 1024 1024 50% /a b\n", Disk, [{"mount": "/a b", "device": "overlay", "size": 2 << 20}]),
        ("Filesystem 1B-blocks Used Available Use% Mounted on\n/dev/mapper/long\n    2048 1024 1024 50% /\n", Disk, [{"device": "/dev/mapper/long", "size": 2048}]),
        ("文件系统 容量 已用 可用 已用% 挂载点\n/dev/sda1 1,5G 1G 512M 67% /\n", Disk, [{"size": 1.5 * GIB, "used_percent": 67}]),
        ("/dev/sda1  20G  19G  1G 95% /\n", Disk, [{"used_percent": 95}]),
        ("Filesystem Inodes IUsed IFree IUse% Mounted on\n/dev/sda1 1000 1000 0 100% /\nefi 0 0 0 - /efi\n", Disk, [{"inodes_used_percent": 100, "used_percent": None}, {"inodes_used_percent": None}]),
        ("  total used free shared buff/cache available\nMem: 8.0Gi 7Gi 100Mi 1Mi 900Mi 512Mi\nSwap: 2.0Gi 1.0Gi 1.0Gi\n", Memory, [{"total": 8 * GIB, "available": GIB / 2, "swap_used": GIB}]),
        ("$ free -g\n total used free shared buff/cache available\nMem: 1024 7 1 0 0 1\nSwap: 0 0 0\n", Memory, [{"total": 1024 * GIB, "swap_total": 0}]),
        (" total used free shared buff/cache available\nMem: 8192 7000 100 1 900 512\n", Memory, [{"total": 8 * GIB}]),
        ("MemTotal:  1024 kB\nMemAvailable:  512 kB\nSwapTotal:  8 kB\nSwapFree:  6 kB\n", Memory, [{"total": 1 << 20, "swap_used": 2048}]),
        ("  Local time: Tue 2026-03-03 18:00:00 CST\n  Universal time: Tue 2026-03-03 10:00:00 UTC\nSystem clock synchronized: no\n", Clock, [{"time": 1772532000, "synchronized": False}]),
        ("NTP=yes\nNTPSynchronized=yes\n", Clock, [{"synchronized": True}]),
        ("$ date\nTue Mar  3 10:00:00 UTC 2026\n", Clock, [{"time": 1772532000}]),
        (
            "/pki/a.crt\nsubject=CN = a\nnotBefore=Mar  3 10:00:00 2025 GMT\nnotAfter=Mar  3 10:00:00 2026 GMT\nsubject=CN = b\nnotAfter=Mar  3 10:00:01 2026 GMT\n",
            Certificate,
            [{"path": "/pki/a.crt", "subject": "CN = a", "not_after": 1772532000}, {"path": "out.txt", "subject": "CN = b"}],
        ),
        ("Certificate:\n    Data:\n        Validity\n            Not After : Mar  3 10:00:00 2026 GMT\n        Subject: CN=a\n", Certificate, [{"subject": "CN=a", "not_after": 1772532000}]),
        ("CERTIFICATE  EXPIRES  RESIDUAL TIME\napiserver   Mar 03, 2026 10:00 UTC   <invalid>   ca   no\n", Certificate, [{"path": "apiserver", "not_after": 1772532000}]),
    ],
)  # fmt: skip
def test_host_facts(text, kind, expected):
    facts = host_facts(text, "node1", "out.txt")
    assert [(type(fact), fact.node) for fact in facts] == [(kind, "node1")] * len(expected)
    assert [
        {name: getattr(fact, name) for name in each} for fact, each in zip(facts, expected, strict=True)
    ] == expected
