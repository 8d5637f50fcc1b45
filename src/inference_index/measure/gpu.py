"""NVIDIA devices through NVML: what they are, and their memory and power while a batch runs."""

import statistics
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from inference_index.units import GIB

T = TypeVar("T")

_INTERVAL_S = 0.1


@dataclass(frozen=True)
class GpuUse:
    """Over all of a recipe's devices."""

    peak_gib: float | None = None
    power_w: float | None = None


@dataclass(frozen=True)
class Gpus:
    """The devices that serve the model. With none, every reading is null."""

    nvml: Any = None
    handles: Sequence[Any] = ()

    @classmethod
    def find(cls, count: int) -> "Gpus":
        """The `count` devices that hold the most memory, which with a model loaded are the server's."""
        try:
            import pynvml
        except ImportError:
            return cls()
        try:
            pynvml.nvmlInit()
            handles = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
        except pynvml.NVMLError:
            return cls()
        used = cls(pynvml)._used_bytes
        return cls(pynvml, sorted(handles, key=lambda handle: -(used(handle) or 0))[:count])

    def names(self) -> list[str]:
        return [self._ask("nvmlDeviceGetName", handle) or "unnamed" for handle in self.handles]

    def rig(self) -> dict[str, Any]:
        if not self.handles:
            return {}
        first = self.handles[0]
        cuda = self._ask("nvmlSystemGetCudaDriverVersion")
        # An idle link drops to a lower generation but keeps its width.
        generation = self._ask("nvmlDeviceGetMaxPcieLinkGeneration", first)
        width = self._ask("nvmlDeviceGetCurrPcieLinkWidth", first)
        milliwatts = self._ask("nvmlDeviceGetEnforcedPowerLimit", first)
        return {
            "driver": self._ask("nvmlSystemGetDriverVersion"),
            "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else None,
            "pcie": f"Gen{generation} x{width}" if generation and width else None,
            "power_limit_w": round(milliwatts / 1000) if milliwatts else None,
        }

    def watch(self, work: Callable[[], T]) -> tuple[T, GpuUse]:
        """Do `work`, reading the devices ten times a second and once at its end."""
        if not self.handles:
            return work(), GpuUse()
        readings: list[tuple[int | None, int | None]] = []
        done = threading.Event()

        def poll() -> None:
            while not done.wait(_INTERVAL_S):
                readings.append(self._read())

        poller = threading.Thread(target=poll)
        poller.start()
        try:
            result = work()
        finally:
            done.set()
            poller.join()
        readings.append(self._read())
        memory = [used for used, _ in readings if used is not None]
        power = [milliwatts for _, milliwatts in readings if milliwatts is not None]
        return result, GpuUse(
            round(max(memory) / GIB, 2) if memory else None,
            round(statistics.fmean(power) / 1000, 1) if power else None,
        )

    def _read(self) -> tuple[int | None, int | None]:
        used = [self._used_bytes(handle) for handle in self.handles]
        return _total(used), _total([self._ask("nvmlDeviceGetPowerUsage", handle) for handle in self.handles])

    def _used_bytes(self, handle: Any) -> int | None:
        # Version 2 leaves out the driver's own reserve, as nvidia-smi does.
        memory = self._ask("nvmlDeviceGetMemoryInfo", handle, self.nvml.nvmlMemory_v2)
        return None if memory is None else int(memory.used)

    def _ask(self, function: str, *arguments: Any) -> Any:
        """Devices differ in what they report: one with unified memory has no memory figure."""
        try:
            return getattr(self.nvml, function)(*arguments)
        except self.nvml.NVMLError:
            return None


def _total(values: Sequence[int | None]) -> int | None:
    return None if None in values else sum(filter(None, values))
