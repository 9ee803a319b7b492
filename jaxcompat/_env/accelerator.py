"""Choose the extra of JAX for this machine's accelerator."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from pathlib import Path

from jaxcompat._env import libraries
from jaxcompat._env.project.reading import Project

_GOOGLE = "0x1ae0"
# Google's other PCI devices are the disks and network cards of its virtual machines.
_TPU_CHIPS = ("0x0027", "0x0056", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076", "0x007c", "0x0083")


def on_this_machine(root: Path = Path("/")) -> str:
    """The extra that fits, or an empty string. JAX has accelerator wheels for Linux only."""
    if sys.platform != "linux":
        return ""
    if (
        shutil.which("nvidia-smi")
        and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0
    ):
        # It runs on the drivers of CUDA 13 too, and on older cards.
        return "cuda12"
    for device in root.glob("sys/bus/pci/devices/*"):
        if (device / "vendor").read_text().strip() == _GOOGLE and (
            device / "device"
        ).read_text().strip() in _TPU_CHIPS:
            return "tpu"
    return "rocm" if (root / "dev/kfd").exists() else ""


def choose(project: Project) -> tuple[tuple[str, ...], str]:
    """The extras of JAX to install, and a sentence that says why."""
    for each in project.platform:
        if each.origin == "--with" and each.name == "jax" and each.extras:
            return each.extras, f"--with asks for {each}."
    asking = [
        each
        for each in project.platform
        if libraries.is_driver(each.name) or re.search("cuda|gpu|tpu|rocm", f"{each.extras}{each.build}")
    ]
    present = on_this_machine()
    if asking and present:
        return (
            present,
        ), f"{asking[0].origin} asks for an accelerator, and jax[{present}] fits this machine."
    if asking:
        return (), f"{asking[0].origin} asks for an accelerator, and this machine has none. JAX uses the CPU."
    if present:
        return (), f"The project asks for no accelerator. To use this machine's, add --with 'jax[{present}]'."
    return (), ""
