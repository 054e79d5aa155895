"""Reads a host's disks, memory, clock and certificates from the output of `df`, `free` and similar commands."""

import re
from collections.abc import Iterator

from bundle.ingest.text.paste import Paste
from bundle.model import Certificate, Clock, Disk, Memory
from bundle.model.timestamps import read_stamp

_AMOUNT = r"\d{1,20}(?:[.,]\d{1,3})?(?:[kKMGTPE]i?B?|B)?"
_DF_HEADER = re.compile(r"\s*+(?:Filesystem|文件系统|檔案系統|Dateisystem|Sys\. de fichiers|S\.ficheros|Файл\S*)\s.*%")
_DF_ROW = re.compile(
    rf"\s*+(?:(\S+)\s+)??(?:[a-z][\w.]*\s+)?({_AMOUNT})\s+{_AMOUNT}\s+({_AMOUNT})\s+(?:(\d{{1,3}})%|-)\s+(/.*)"
)
# `df -a` also lists mounts that are hidden by another mount.
_DF_UNMEASURED = re.compile(r"\S+(?: +\S+)?(?: +-){4} +/.*")
_DF_BLOCKS = re.compile(r"(\d{1,9})([kKMG]?)B?-")
_INODES = re.compile(r"I[Nn]odes?\b|IUse%|\(I\)")
_FREE_HEADER = re.compile(r"\s*+(?:total\s+used\s+free|总计\s+已用\s+空闲)\s.*")
_FREE_ROW = re.compile(rf"\s*+(Mem|Swap|内存|交换|Total|-/\+ buffers/cache)[:：]((?:\s*{_AMOUNT}\b){{2,7}})")
_MEMINFO = re.compile(r"([\w()]+):\s+(\d{1,20})(?: kB)?")
_CLOCK_FIELD = re.compile(
    r"\s*+(Local time|Universal time|RTC time|Time zone|System clock synchronized|NTP [a-z]+|Network time on"
    r"|RTC in local TZ|DST active|systemd-timesyncd.service active): (.*)"
    r"|(Timezone|LocalRTC|CanNTP|NTP|NTPSynchronized|TimeUSec|RTCTimeUSec)=(.*)"
)
_X509_FIELD = re.compile(r"\s*+(subject|issuer|serial|notBefore|notAfter|Subject|Not Before|Not After) ?[=:] ?(.*)")
_X509_START = re.compile(r"Certificate:$|(?:subject|issuer|notBefore|notAfter)=|\s*+Not (?:Before|After) ?:")
_X509_PATH = re.compile(r"[\s=#]*+(\S+\.(?:crt|pem|cert))[\s:=]*")
_KUBEADM_ROW = re.compile(r"\s*+([\w./-]+)\s+(\w{3}) (\d\d), (\d{4}) (\d\d:\d\d) UTC\s+(?:<invalid>|\d+\w+)\s.*")


def read_df(paste: Paste, start: int) -> int:
    header = paste.lines[start] if _DF_HEADER.match(paste.lines[start]) else ""
    inodes = bool(_INODES.search(header)) if header else paste.command.program == "df" and paste.command.has("i")
    blocks = _DF_BLOCKS.search(header)
    unit = _bytes(blocks[1] + blocks[2], 1) if blocks else 1024
    end = start + bool(header)
    while True:
        # A long device name gets a line of its own.
        wrapped = bool(header) and len(paste.line(end).split()) == 1 and paste.line(end + 1).startswith(" ")
        row = _DF_ROW.fullmatch(" ".join(paste.lines[end : end + 1 + wrapped])[:2000])
        if not row and _DF_UNMEASURED.fullmatch(paste.line(end)):
            end += 1
            continue
        if not row:
            break
        device, size, available, percent, mount = row.groups("")
        used = int(percent) if percent else None
        disk = Disk(
            node=paste.node,
            sighting=paste.sighting(end + wrapped),
            mount=mount,
            device=device,
            size=None if inodes else _bytes(size, unit),
            available=None if inodes else _bytes(available, unit),
            used_percent=None if inodes else used,
            inodes_used_percent=used if inodes else None,
        )
        paste.add_fact(disk)
        end += 1 + wrapped
    if end > start:
        paste.add_passage("disk use", start, end)
    return end


def read_free(paste: Paste, start: int) -> int:
    end = start + bool(_FREE_HEADER.fullmatch(paste.lines[start]))
    rows: dict[str, list[str]] = {}
    while row := _FREE_ROW.fullmatch(paste.line(end)):
        rows[{"内存": "Mem", "交换": "Swap"}.get(row[1], row[1])], end = row[2].split(), end + 1
    if not rows:
        return start
    memory, swap = rows.get("Mem", []), rows.get("Swap", [])
    unit = _unit_of_free(paste, memory)
    available = rows.get("-/+ buffers/cache", memory if len(memory) >= 6 else [])
    fact = Memory(
        node=paste.node,
        sighting=paste.sighting(start, end),
        total=_bytes(memory[0], unit) if memory else None,
        available=_bytes(available[-1], unit) if available else None,
        swap_total=_bytes(swap[0], unit) if swap else None,
        swap_used=_bytes(swap[1], unit) if len(swap) > 1 else None,
    )
    paste.add_fact(fact)
    paste.add_passage("memory use", start, end)
    return end


def _unit_of_free(paste: Paste, memory: list[str]) -> int:
    if paste.command.program == "free":
        flags = (("b", "bytes"), ("k", "kibi"), ("m", "mebi"), ("g", "gibi"))
        return next((1 << 10 * power for power, names in enumerate(flags) if any(map(paste.command.has, names))), 1024)
    # Without the command, use the smallest unit that gives the host at least half a gigabyte.
    total = _bytes(memory[0], 1) if memory else 1 << 20
    return next((unit for unit in (1, 1 << 10, 1 << 20) if total * unit >= 1 << 29), 1 << 30)


def read_meminfo(paste: Paste, start: int) -> int:
    if not paste.lines[start].startswith("MemTotal:"):
        return start
    end = start
    sizes: dict[str, int] = {}
    while found := _MEMINFO.fullmatch(paste.line(end)):
        sizes[found[1]], end = int(found[2]) * 1024, end + 1
    if sizes:
        fact = Memory(
            node=paste.node,
            sighting=paste.sighting(start, end),
            total=sizes.get("MemTotal"),
            available=sizes.get("MemAvailable"),
            swap_total=sizes.get("SwapTotal"),
            swap_used=sizes["SwapTotal"] - sizes["SwapFree"] if sizes.keys() >= {"SwapTotal", "SwapFree"} else None,
        )
        paste.add_fact(fact)
        paste.add_passage("memory use", start, end)
    return end


def read_clock(paste: Paste, start: int) -> int:
    end = start
    fields: dict[str, str] = {}
    while found := _CLOCK_FIELD.fullmatch(paste.line(end)):
        fields[found[1] or found[3]], end = found[2] or found[4] or "", end + 1
    if paste.command.program == "date" and not fields and read_stamp(paste.lines[start])[1]:
        fields["Local time"], end = paste.lines[start], start + 1
    stamp = read_stamp(fields.get("Universal time") or fields.get("TimeUSec") or fields.get("Local time", ""))[0]
    answers = (fields.get(key) for key in ("System clock synchronized", "NTP synchronized", "NTPSynchronized"))
    answer = next(filter(None, answers), None)
    if not (answer or stamp.year):
        paste.keep_unrecognized(start, end)
        return end
    time, synchronized = stamp.time() if stamp.year else None, answer == "yes" if answer else None
    sighting = paste.sighting(start, end)
    paste.add_fact(Clock(node=paste.node, sighting=sighting, time=time, synchronized=synchronized))
    paste.add_passage("clock", start, end)
    return end


def read_certificate(paste: Paste, start: int) -> int:
    if row := _KUBEADM_ROW.fullmatch(paste.lines[start]):
        name, month, day, year, clock = row.groups()
        expiry = read_stamp(f"{month} {day} {clock}:00 {year}")[0].time()
        paste.add_fact(Certificate(node=paste.node, sighting=paste.sighting(start), path=name, not_after=expiry))
        paste.add_passage("certificates", start, start + 1)
        return start + 1
    if not _X509_START.match(paste.lines[start]):
        return start
    indexes = list(_x509_lines(paste, start))
    fields = {
        found[1].lower().replace(" ", ""): found[2]
        for found in map(_X509_FIELD.match, paste.lines[start : indexes[-1] + 1])
        if found
    }
    end = indexes[-1] + 1
    if not fields.keys() & {"notbefore", "notafter"}:
        paste.keep_unrecognized(start, end)
        return end
    fact = Certificate(
        node=paste.node,
        sighting=paste.sighting(start, end),
        path=_certificate_path(paste, start),
        subject=fields.get("subject", "").strip(),
        not_before=read_stamp(fields.get("notbefore", ""))[0].time(),
        not_after=read_stamp(fields.get("notafter", ""))[0].time(),
    )
    paste.add_fact(fact)
    paste.add_passage("certificates", start, end)
    return end


def _x509_lines(paste: Paste, start: int) -> Iterator[int]:
    seen: set[str] = set()
    for index in range(start, len(paste.lines)):
        field = _X509_FIELD.match(paste.lines[index])
        indented = paste.lines[start] == "Certificate:" and (paste.lines[index] or paste.line(index + 1)).startswith(
            " "
        )
        if index > start and not (field[1] not in seen if field else indented):
            return
        seen.add(field[1] if field else "")
        yield index


def _certificate_path(paste: Paste, start: int) -> str:
    """The path on the line above (as a shell loop prints it), else in the command, else the input's own path."""
    if start and (found := _X509_PATH.fullmatch(paste.lines[start - 1])):
        return found[1]
    return next((word for word in paste.command.words if _X509_PATH.fullmatch(word)), paste.path)


def _bytes(amount: str, unit: int) -> int:
    """`unit` is for an amount that has no suffix."""
    digits = amount.rstrip("kKMGTPEiB")
    suffix = amount[len(digits) : len(digits) + 1].upper()
    return int(float(digits.replace(",", ".")) * (1024 ** "BKMGTPE".index(suffix) if suffix else unit))
