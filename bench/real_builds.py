#!/usr/bin/env python3
"""Times the builds that people wait for, beside their peers, and updates bench/results/real.csv.

usage: bench/real_builds.py [--rounds N] [--set tuned|other] [ROW...]

It needs a built kbuild, g++, Ninja and the CUDA toolkit, and a Python with torch, pytensor and nvidia-cutlass. CMDSTAN
names a CmdStan, TBB_ROOT the prefix of a TBB, and EIGEN3_INCLUDE_DIR the folder that holds Eigen. Every result is
compared with the peer's. That takes a GPU and CuPy for the kernels, which are otherwise only built.
"""

import argparse
import csv
import importlib.util
import json
import math
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import BUILD, CUDA, ROOT, Bench

SOURCES = ROOT / "bench/real"
# The work, the peer, the target, the peer's seconds and kbuild's.
Rows = Iterator[tuple[str, str, str, float, float]]

TORCH_PEER = """import sys, time, torch.utils.cpp_extension as extension
name, flags = sys.argv[1], sys.argv[2:]
start = time.perf_counter()
extension.load(name, [f"{name}/binding.cpp", f"{name}/kernel.cu"], extra_cflags=flags, extra_cuda_cflags=flags)
print(time.perf_counter() - start)
"""
TORCH_RESULT = """import importlib.util, sys, time, torch
start = time.perf_counter()
module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(*sys.argv[1:]))
module.__spec__.loader.exec_module(module)
seconds = time.perf_counter() - start
x = torch.linspace(-3, 3, 64 * 1000).reshape(64, 1000)
print(seconds, module.forward(x.cuda()).double().square().sum().item() if torch.cuda.is_available() else 0)
"""
CUTE_RESULT = """import cupy, sys
x = cupy.sin(cupy.arange(128 * 128, dtype="float32"))
y = cupy.zeros_like(x)
size = cupy.int32(128)
launches = {
    "scale": ((128,), (128,), (x, y, size, size, size)),
    "transpose": ((4, 4), (256,), (x, y, size, size)),
    "multiply": ((2, 2), (128,), (x.astype("float16"), x[::-1].astype("float16"), y, size, size, size)),
}
for path in sys.argv[2:]:
    y.fill(0)
    cupy.RawModule(path=path).get_function(sys.argv[1])(*launches[sys.argv[1]])
    print((y.astype("float64") ** 2 * cupy.arange(y.size)).sum())
"""
VALUE = "import ctypes, sys; f = ctypes.CDLL(sys.argv[1]).value; f.restype = ctypes.c_double; print(f())"


def package(name: str) -> Path:
    found = importlib.util.find_spec(name)
    if found is None or found.origin is None:
        sys.exit(f"this row needs the Python package {name}")
    return Path(found.origin).parent


def source(name: str) -> str:
    return (SOURCES / name).read_text()


def require_same(ours: object, theirs: object) -> None:
    close = isinstance(ours, float) and isinstance(theirs, float) and math.isclose(ours, theirs, rel_tol=1e-9)
    if not close and ours != theirs:
        sys.exit("kbuild's result differs from the peer's")


def build(b: Bench, folder: str, output: str = "ours.so") -> float:
    """Times one build. A header that is still being made afterwards is waited for, as a user would be editing."""
    seconds = b.command("build", folder, "--explain", "-o", f"{folder}/{output}")
    print(f"precompiling went on for {b.command('cache', 'wait'):.1f} s", file=sys.stderr)
    return seconds


def torch_module(name: str, flags: list[str]) -> str:
    """Has the flags that PyTorch gives an extension."""
    torch = package("torch")
    includes = ["-isystem", f"{torch}/include", "-isystem", f"{torch}/include/torch/csrc/api/include"]
    libraries = [f"-l{one}" for one in ["c10", "c10_cuda", "torch_cpu", "torch_cuda", "torch", "torch_python"]]
    macros = "HALF_OPERATORS HALF_CONVERSIONS BFLOAT16_CONVERSIONS HALF2_OPERATORS"
    device_flags = ["--expt-relaxed-constexpr", *(f"-D__CUDA_NO_{one}__" for one in macros.split())]
    return (
        f'sources = ["binding.cpp", "kernel.cu"]\nlibraries = ["python"]\noptimize = "{"speed" if flags else "none"}"\n'
        f'defines = {{ TORCH_EXTENSION_NAME = "{name}", TORCH_API_INCLUDE_EXTENSION_H = 1 }}\n'
        f"flags.gnu = {json.dumps(includes)}\nflags.nvcc = {json.dumps(device_flags)}\n"
        f"link_flags.gnu = {json.dumps([f'-L{torch}/lib', *libraries])}\n"
    )


def pytorch(b: Bench, tuned: bool) -> Rows:
    kernels = ["swish.cu", "rms-norm.cu"] if tuned else ["rotary.cu", "running-sum.cu"]
    binding = "binding.cpp" if tuned else "binding-batches.cpp"
    flags = [] if tuned else ["-O3"]
    b.environment |= {"TORCH_EXTENSIONS_DIR": str(b.folder / "peer"), "TORCH_CUDA_ARCH_LIST": "9.0"}

    def both(name: str) -> tuple[float, float]:
        peer = float(b.output(sys.executable, "-c", TORCH_PEER, name, *flags).split()[-1])
        ours = build(b, name)
        load, result = b.output(sys.executable, "-c", TORCH_RESULT, name, f"{name}/ours.so").split()
        require_same(result, b.output(sys.executable, "-c", TORCH_RESULT, name, f"peer/{name}/{name}.so").split()[1])
        return peer, ours + float(load)

    for name, kernel in zip(["first", "second"], kernels, strict=True):
        b.write(f"{name}/module.toml", torch_module(name, flags))
        b.write(f"{name}/extension.h", source("extension.h"))
        b.edit(f"{name}/binding.cpp", source(binding))
        b.edit(f"{name}/kernel.cu", source(kernel))
    peer = "cpp_extension.load"
    yield "PyTorch extension, first ever", peer, "1.5x", *both("first")
    b.edit("first/binding.cpp", source(binding))
    yield "PyTorch extension, first edit of its binding", peer, "2.5x", *both("first")
    yield "PyTorch extension, a second and different one", peer, "2.2x", *both("second")
    b.edit("first/kernel.cu", source(kernels[0]))
    yield "PyTorch extension, its kernel's body edited", peer, "2.5x", *both("first")


def cute(b: Bench, tuned: bool) -> Rows:
    include = package("cutlass_library") / "source/include"
    b.write(
        "m/module.toml",
        f'kind = "device"\nsources = ["k.cu"]\ninclude_dirs = ["{include}"]\n'
        'flags.nvcc = ["--expt-relaxed-constexpr"]\n',
    )

    def both(*archs: int) -> tuple[float, float]:
        b.environment["CUDAARCHS"] = ";".join(f"{arch}-real" for arch in archs)
        kind = "cubin" if len(archs) == 1 else "fatbin"
        targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
        nvcc = [str(CUDA / "bin/nvcc"), "-std=c++17", "--expt-relaxed-constexpr", f"-I{include}", *targets]
        return b.time(*nvcc, f"-{kind}", "k.cu", "-o", f"peer.{kind}", cwd="m"), build(b, "m", f"ours.{kind}")

    def edited(name: str, kernel: str) -> tuple[float, float]:
        """The first edits make the precompiled header."""
        for _ in range(3):
            b.edit("m/k.cu", source(name))
            times = both(90)
        if importlib.util.find_spec("cupy"):
            results = b.output(sys.executable, "-c", CUTE_RESULT, kernel, "m/ours.cubin", "m/peer.cubin")
            require_same(*map(float, results.split()))
        return times

    if tuned:
        yield "CuTe kernel edited, a simple one", "nvcc -cubin", "5x", *edited("cute-scale.cu", "scale")
    tiled = ("cute-transpose.cu", "transpose") if tuned else ("cute-gemm.cu", "multiply")
    yield "CuTe kernel edited, a tiled one", "nvcc -cubin", "5x", *edited(*tiled)
    both(80, 90)
    yield "CuTe kernel, a third architecture added", "nvcc -fatbin", "only its passes", *both(80, 89, 90)
    require_same(*((b.folder / f"m/{who}.fatbin").read_bytes() for who in ["ours", "peer"]))


def models(b: Bench, tuned: bool) -> Rows:
    """The tuned set is Stan's, and the other is Eigen's."""
    names = ["schools.stan", "counts.stan"] if tuned else ["kalman.cpp", "pose.cpp"]
    flags, links = ["-isystem", os.environ.get("EIGEN3_INCLUDE_DIR", "/usr/include/eigen3")], []
    if tuned:
        cmdstan, tbb = Path(os.environ["CMDSTAN"]), Path(os.environ["TBB_ROOT"])
        math_library = cmdstan / "stan/lib/stan_math"
        folders = [cmdstan / "stan/src", math_library, tbb / "include"]
        for pattern in ["eigen_*", "boost_*", "sundials_*/include"]:
            folders += (math_library / "lib").glob(pattern)
        flags = [
            "-pthread",
            "-D_REENTRANT",
            "-DBOOST_DISABLE_ASSERTS",
            "-DTBB_INTERFACE_NEW",
            "-Wno-ignored-attributes",
        ]
        flags += ["-Wno-deprecated-declarations", *(f"-I{folder}" for folder in folders)]
        links = [f"-L{tbb}/lib", f"-Wl,-rpath,{tbb}/lib", "-ltbb"]

    def both(folder: str, name: str) -> tuple[float, float]:
        b.write(
            f"{folder}/module.toml",
            f'sources = ["m.cpp"]\nflags.gnu = {json.dumps(flags)}\nlink_flags.gnu = {json.dumps(links)}\n',
        )
        b.edit(f"{folder}/m{Path(name).suffix}", source(name))
        if tuned:
            b.time(cmdstan / "bin/stanc", "m.stan", "--o=m.cpp", cwd=folder)
            b.write(f"{folder}/m.cpp", (b.folder / folder / "m.cpp").read_text() + source("stan-value.inc"))
        compiler = ["g++", "-std=c++17", "-O3", "-march=native", "-fPIC", "-shared", *flags]
        times = b.time(*compiler, "m.cpp", *links, "-o", "peer.so", cwd=folder), build(b, folder)
        require_same(*(float(b.output(sys.executable, "-c", VALUE, f"{folder}/{who}.so")) for who in ["ours", "peer"]))
        return times

    yield "Stan or Eigen, the build that makes a precompiled header", "g++", "0.9x", *both("first", names[0])
    yield "Stan or Eigen, a second model in its own folder", "g++", "2.2x", *both("second", names[1])


def pytensor(b: Bench, tuned: bool) -> Rows:
    b.environment["PYTENSOR_FLAGS"] = f"base_compiledir={b.folder / 'peer'},blas__ldflags="
    graph = "network" if tuned else "likelihood"
    peer = float(b.output(sys.executable, SOURCES / "graphs.py", graph, "modules").split()[-1])
    folders = sorted((b.folder / "modules").iterdir(), key=lambda folder: folder.stat().st_mtime_ns)
    print(f"the graph has {len(folders)} modules", file=sys.stderr)
    in_turn = sum(b.command("build", str(folder), "-o", f"{folder}/ours.so") for folder in folders)
    imports = "import importlib.util as u, sys\nfor name in sys.argv[1:]:\n"
    imports += "    u.module_from_spec(u.spec_from_file_location(name, f'modules/{name}/ours.so')).instantiate"
    b.time(sys.executable, "-c", imports, *(folder.name for folder in folders))
    yield "PyTensor's modules for a graph, one after another", "PyTensor", "1.2x", peer, in_turn
    b.command("cache", "clear")
    together = b.command("build", "-j2", *map(str, folders))
    b.command("cache", "clear")
    yield "PyTensor's modules for a graph, two at a time", "PyTensor", "2x", peer, together


def main() -> None:
    rows: dict[str, Callable[[Bench, bool], Rows]] = {row.__name__: row for row in [pytorch, cute, models, pytensor]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(rows))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--set", choices=["tuned", "other"], action="append", dest="sets")
    parser.add_argument("--output", type=Path, default=ROOT / "bench/results/real.csv")
    options = parser.parse_args()
    times: dict[tuple[str, str, str, str], list[tuple[float, float]]] = {}
    for name in options.rows:
        for which in options.sets or ["tuned", "other"]:
            for _ in range(options.rounds):
                with tempfile.TemporaryDirectory() as scratch:
                    b = Bench(Path(scratch, name), BUILD, 1)
                    b.environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{b.environment['PATH']}"
                    for work, peer, target, *seconds in rows[name](b, which == "tuned"):
                        times.setdefault((work, which, peer, target), []).append((seconds[0], seconds[1]))
                        print(work, which, f"{seconds[0]:.3g}", f"{seconds[1]:.3g}", sep=" | ", flush=True)
    old = list(csv.reader(options.output.open()))[1:] if options.output.exists() else []
    results = {(line[0], line[1]): line for line in old}
    for (work, which, peer, target), pairs in times.items():
        medians = [f"{statistics.median(column):.3g}" for column in zip(*pairs, strict=True)]
        results[work, which] = [work, which, peer, *medians, target]
    with options.output.open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([["work", "set", "peer", "peer_s", "command_s", "target"], *results.values()])


if __name__ == "__main__":
    main()
