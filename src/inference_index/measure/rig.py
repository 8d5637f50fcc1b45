"""The machine around the accelerator. Only named fields are read, so no host name, serial or UUID gets in."""

import platform
import re
from pathlib import Path
from typing import Any

from inference_index.measure.gpu import Gpus


def detect_rig(gpus: Gpus, system_root: Path = Path("/")) -> dict[str, Any]:
    """What this machine says of itself. Board, CPU and memory come from Linux's files, and are absent elsewhere."""

    def field(path: str, pattern: str = r"(.+)") -> str | None:
        try:
            match = re.search(pattern, (system_root / path).read_text(errors="replace"), re.MULTILINE)
        except OSError:
            return None
        return " ".join(match[1].split()) if match else None

    board = (field(f"sys/class/dmi/id/board_{part}") for part in ("vendor", "name"))
    ram_kib = field("proc/meminfo", r"^MemTotal:\s*(\d+) kB")
    rig = {
        "board": " ".join(filter(None, board)),
        "cpu": field("proc/cpuinfo", r"^model name\s*:(.+)"),
        "ram_gb": round(int(ram_kib) / 2**20, 1) if ram_kib else None,
        "os": field("etc/os-release", r'^PRETTY_NAME="?([^"\n]+)') or platform.system(),
        "kernel": platform.release(),
    }
    return {key: value for key, value in (rig | gpus.rig()).items() if value}
