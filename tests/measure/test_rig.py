"""Rig detection and NVML sampling, on synthetic system files and devices."""

import platform
import sys
from types import SimpleNamespace

import pynvml
import pytest

from inference_index.measure.gpu import Gpus, GpuUse
from inference_index.measure.rig import detect_rig
from inference_index.units import GIB


def unsupported(*_):
    raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)


@pytest.fixture
def devices(monkeypatch):
    """Three cards, of which the last two hold a model."""
    cards = [SimpleNamespace(used=gib * GIB, mw=watts * 1000) for gib, watts in [(1, 10), (20, 140), (18, 60)]]
    for name, function in {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: len(cards),
        "nvmlDeviceGetHandleByIndex": cards.__getitem__,
        "nvmlDeviceGetMemoryInfo": lambda card, version: card,
        "nvmlDeviceGetPowerUsage": lambda card: card.mw,
        "nvmlSystemGetDriverVersion": lambda: "595.84",
        "nvmlSystemGetCudaDriverVersion": lambda: 13010,
        "nvmlDeviceGetMaxPcieLinkGeneration": lambda card: 5,
        "nvmlDeviceGetCurrPcieLinkWidth": lambda card: 8,
        "nvmlDeviceGetEnforcedPowerLimit": lambda card: 145_000,
    }.items():
        monkeypatch.setattr(pynvml, name, function)
    return cards


def test_the_rig_holds_only_named_fields(tmp_path, devices):
    for path, text in {
        "sys/class/dmi/id/board_vendor": "Maker\n",
        "sys/class/dmi/id/board_name": "X870\n",
        "sys/class/dmi/id/board_serial": "SN123\n",
        "proc/cpuinfo": "processor\t: 0\nmodel name\t: Fast  CPU 9\n",
        "proc/meminfo": "MemTotal:       50331648 kB\n",
        "etc/os-release": 'NAME=x\nPRETTY_NAME="Ubuntu 26.04"\n',
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert detect_rig(Gpus.find(1), tmp_path) == {
        "board": "Maker X870",
        "cpu": "Fast CPU 9",
        "ram_gb": 48,
        "os": "Ubuntu 26.04",
        "kernel": platform.release(),
        "driver": "595.84",
        "cuda": "13.1",
        "pcie": "Gen5 x8",
        "power_limit_w": 145,
    }


def test_what_a_system_does_not_state_is_left_out(tmp_path):
    assert detect_rig(Gpus(), tmp_path) == {"os": platform.system(), "kernel": platform.release()}


def test_only_the_devices_that_hold_the_model_are_summed(devices):
    assert Gpus.find(2).watch(lambda: "result") == ("result", GpuUse(38, 200))


def test_a_figure_that_a_device_lacks_is_null(devices, monkeypatch):
    monkeypatch.setattr(pynvml, "nvmlDeviceGetMemoryInfo", unsupported)
    assert Gpus.find(1).watch(list) == ([], GpuUse(None, 10))


def test_without_a_driver_or_the_extra_there_are_no_devices(monkeypatch):
    monkeypatch.setattr(pynvml, "nvmlInit", unsupported)
    assert Gpus.find(1) == Gpus()
    monkeypatch.setitem(sys.modules, "pynvml", None)
    assert Gpus.find(1).watch(list) == ([], GpuUse())
