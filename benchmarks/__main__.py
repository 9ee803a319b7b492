"""python -m benchmarks [PART...]"""

import compileall
import os
import sys
import tempfile
import warnings
from pathlib import Path

import jax

import jaxcompat
from benchmarks import against_stock, peers, scaling

PARTS = {
    part.__name__: part
    for part in (
        *(against_stock.trees, against_stock.big, against_stock.sharded, against_stock.borders),
        *(scaling.memory, scaling.growth, scaling.overhead, peers.peers),
    )
}

os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_force_host_platform_device_count=8"
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
compileall.compile_dir(jaxcompat.__path__[0], quiet=2)  # as pip does when it installs
warnings.filterwarnings("ignore", module="orbax")
if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"There is no part {', '.join(unknown)}. The parts: {', '.join(PARTS)}.")
print(f"JAX {jax.__version__}, {jax.device_count()} x {jax.devices()[0].device_kind}, {os.cpu_count()} cores")
for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as folder:
        PARTS[name](Path(folder))
