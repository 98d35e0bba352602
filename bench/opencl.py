#!/usr/bin/env python3
"""Times a warm load of an OpenCL module beside PyOpenCL's cached build. Run it with a Python that has pyopencl.

Each time is taken in a new process that already has a context. "Ready" ends when a kernel object exists, and "ran" when
its first result is back. On PoCL and NVIDIA, PyOpenCL leaves caching to the driver, so its own cache of binaries is
timed as a second peer.
"""

import argparse
import math
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, ROOT, Bench

EXPECTED = -math.log1p(math.exp(-1))  # What both programs' one row of data gives.
EXTRA_KERNEL = """
kernel void model_NUMBER(int n, global const real* x, global real* out) {
    real sum = 0;
    for (int row = get_global_id(0); row < n; row += get_global_size(0)) {
        const real z = x[row] * NUMBER + sum;
        sum += log_inv_logit(z) * inv_logit(-z) + sqrt(fabs(z)) / (NUMBER + 1);
    }
    out[get_global_id(0)] = sum;
}
"""


def run_peer(cache: str, module: Path, device_name: str) -> None:
    """Does with PyOpenCL what opencl_load.cpp does with kbuild."""
    import numpy as np
    import pyopencl as cl
    import pyopencl.cache
    import pyopencl.characterize

    if cache == "own":
        pyopencl.characterize.has_src_build_cache = lambda _device: False
    firsts = [device for platform in cl.get_platforms() for device in platform.get_devices()[:1]]
    context = cl.Context([next(device for device in firsts if device_name in device.name)])
    queue = cl.CommandQueue(context)
    values = [np.array([value]) for value in (2.0, np.int32(1), 0.25, 0.0, 0.0)]
    x, y, beta, density, slope = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value) for value in values)

    start = time.perf_counter()
    program = cl.Program(context, (module / "logistic.cl").read_text()).build(["-I", str(module), "-DREAL=double"])
    built = time.perf_counter() - start
    kernel = cl.Kernel(program, "row_terms")
    ready = time.perf_counter() - start

    kernel(queue, (1,), (1,), np.int32(1), np.int32(1), x, y, np.float64(0.5), beta, density, slope)
    result = np.zeros(1)
    cl.enqueue_copy(queue, result, density)
    print(built, ready, time.perf_counter() - start, result[0])


def measure(b: Bench, module: Path, device: str, rounds: int) -> dict[str, list[float]]:
    """Gives the medians of each contender's times. They take turns, and two rounds come first to fill the caches."""
    peer = [sys.executable, str(Path(__file__).resolve()), "--device", device, "--module", str(module), "--peer"]
    commands: dict[str, list[str | Path]] = {
        "kbuild": [b.tools / "opencl_load", module, device],
        "PyOpenCL": [*peer, "default"],
        "PyOpenCL, own cache": [*peer, "own"],
    }
    times: dict[str, list[list[float]]] = {name: [] for name in commands}
    for _ in range(2 + rounds):
        for name, command in commands.items():
            *seconds, result = (float(word) for word in b.output(*command).split())
            if not math.isclose(result, EXPECTED, rel_tol=1e-12):
                raise SystemExit(f"{name} computed {result}, and the answer is {EXPECTED}")
            times[name].append(seconds)
    return {name: [statistics.median(column) for column in zip(*rows[2:], strict=True)] for name, rows in times.items()}


def report(title: str, medians: dict[str, list[float]]) -> None:
    loaded, ready, ran = medians.pop("kbuild")
    print(f"{title}\n  kbuild: loaded {loaded * 1000:.2f} ms, ready {ready * 1000:.2f} ms, ran {ran * 1000:.2f} ms")
    for name, (peer_built, peer_ready, peer_ran) in medians.items():
        print(
            f"  {name}: build() {peer_built * 1000:.2f} ms ({peer_built / ready:.1f}x),"
            f" ready {peer_ready * 1000:.2f} ms ({peer_ready / ready:.1f}x),"
            f" ran {peer_ran * 1000:.2f} ms ({peer_ran / ran:.1f}x)",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="", help="a part of the device's name")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--kernels", type=int, default=100, help="how many the large program adds")
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    parser.add_argument("--module", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        run_peer(options.peer, options.module, options.device)
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "bench")
        b = Bench(folder, folder, 1)
        b.environment |= {"XDG_CACHE_HOME": str(folder / "caches"), "CUDA_CACHE_PATH": str(folder / "nvidia")}
        libraries = [f"-L{BUILD}", "-lkbuild", f"-Wl,-rpath,{BUILD}", "-l:libOpenCL.so.1"]
        source = ROOT / "bench/opencl_load.cpp"
        b.time("g++", "-std=c++20", "-O2", f"-I{ROOT}/include", source, *libraries, "-o", "opencl_load")
        for extra in (0, options.kernels):
            module = folder / f"logistic-{extra}"
            shutil.copytree(ROOT / "examples/logistic", module)
            with (module / "logistic.cl").open("a") as file:
                file.writelines(EXTRA_KERNEL.replace("NUMBER", str(number)) for number in range(extra))
            report(f"{2 + extra} kernels", measure(b, module, options.device, options.rounds))


if __name__ == "__main__":
    main()
