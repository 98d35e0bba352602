#!/usr/bin/env python3
"""Times the way from source to a loaded kernel, beside its peers, and updates bench/results/pipeline.csv.

usage: bench/pipeline.py [--scale 1|10] [ROW...]

It needs a built kbuild, g++, CMake, Meson, Ninja, ccache, Redis, OpenBLAS and the CUDA toolkit. The `shim` row needs
pyenv. The `gpu` row, which runs only when named, needs a GPU, CuPy and PyTorch.
"""

import argparse
import csv
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from fleet import fleet
from harness import BUILD, CUDA, ROOT, Bench, Row, after, race

Rows = Iterator[Row]
CXX = ["g++", "-std=c++17", "-O3", "-march=native", "-fPIC"]
CMAKE = ["cmake", "-G", "Ninja", "-B", "out", "-DCMAKE_CXX_FLAGS=" + " ".join(CXX[1:])]
PROJECT = "cmake_minimum_required(VERSION 3.18)\nproject(p CXX {})\n"
VALUE = 'extern "C" int value() { return EDIT; }\n'
KERNEL = """extern "C" __global__ void saxpy{}(int n, float a, const float* x, float* y) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i] + EDIT;
}}
"""


def functions(count: int) -> str:
    return "".join(f"int f{n}(int x) {{ return x * {n} + 1; }}\n" for n in range(count))


def kernels(count: int) -> str:
    return "".join(KERNEL.format(n or "") for n in range(count))


def detect(b: Bench) -> Rows:
    if b.scale > 1:
        return
    find = "find_package(Threads REQUIRED)\nfind_package(BLAS REQUIRED)\n"
    depend = "dependency('threads')\ndependency('openblas')\n"
    b.edit("k.cu", kernels(1))
    for cuda, work, target in [(False, "Find C++, threads and BLAS", "4x"), (True, "The same with CUDA", "6x")]:
        b.write("CMakeLists.txt", PROJECT.format("CUDA" * cuda) + find + "find_package(CUDAToolkit REQUIRED)\n" * cuda)
        b.write(
            "meson.build", "project('p', 'cpp'" + ", 'cuda'" * cuda + ")\n" + depend + "dependency('cuda')\n" * cuda
        )
        ask = ["build", "k.cu", "--dry-run", "-lblas", "-lpthreads"] if cuda else ["flags", "blas", "pthreads"]
        times = race(
            5,
            cmake=after(lambda: b.remove("out"), lambda: b.time(*CMAKE)),
            meson=after(lambda: b.remove("out"), lambda: b.time("meson", "setup", "out")),
            command=after(lambda: b.remove("cache"), partial(b.command, *ask)),
        )
        yield Row(work, "CMake", target, {**times, "peer": times["cmake"]})
        yield Row(work, "Meson", target, {**times, "peer": times["meson"]})


def one_file(b: Bench) -> Rows:
    source = functions(b.scale) + VALUE
    b.edit("m.cpp", source)
    b.write("module.toml", 'sources = ["m.cpp"]')
    b.write("CMakeLists.txt", PROJECT.format("") + "add_library(m MODULE m.cpp)\n")
    ours = {"command": lambda: b.command("build", "."), "api": lambda: b.api(".")}
    peer = after(lambda: b.remove("out"), lambda: b.time(*CMAKE) + b.time("ninja", "-C", "out"))
    cold = {name: after(lambda: b.remove("cache"), run) for name, run in ours.items()}
    yield Row("One C++ file, nothing cached", "CMake and Ninja", "3x", race(11, 1, peer=peer, **cold))
    ours["peer"] = lambda: b.time(*CXX, "-shared", "m.cpp", "-o", "m.so")
    edited = {name: after(lambda: b.edit("m.cpp", source), run) for name, run in ours.items()}
    yield Row("One C++ file, compiler known", "g++ -shared", "0.83x", race(21, 1, **edited))
    if b.scale > 1:
        large = after(lambda: b.edit("m.cpp", source), lambda: b.api(".", "--hold", "8"))
        yield Row("The same in a host that holds 8 GB", "a small host", "1x", race(3, 0, peer=edited["api"], api=large))


def header_project(b: Bench) -> None:
    count = 300 * b.scale
    for n in range(count):
        b.write(
            f"include/part{n % 17}/h{n}.h", f"#pragma once\ninline int g{n}() {{ return {n}; }}\n" + "// text\n" * 500
        )
    b.edit("m.cpp", "".join(f'#include "part{n % 17}/h{n}.h"\n' for n in range(count)) + VALUE)
    b.write("module.toml", 'sources = ["m.cpp"]\ninclude_dirs = ["include"]')
    time.sleep(2)  # ccache will not trust a file that is newer.


def warm(b: Bench) -> Rows:
    header_project(b)
    b.write("CMakeLists.txt", PROJECT.format("") + "add_library(m MODULE m.cpp)\ninclude_directories(include)\n")
    b.time(*CMAKE)
    times = race(
        41,
        3,
        ccache=lambda: b.time("ccache", *CXX, "-Iinclude", "-c", "m.cpp"),
        ninja=lambda: b.time("ninja", "-C", "out"),
        command=lambda: b.command("build", "."),
        api=lambda: b.api("."),
    )
    yield Row("Warm load, 300 headers", "a ccache hit", "6x API; 2x command", {**times, "peer": times["ccache"]})
    yield Row("Warm load, 300 headers", "Ninja, nothing to do", "1x", {**times, "peer": times["ninja"]})
    print(f"a warm load adds {b.load('.')[2]:.0f} KB of resident memory", file=sys.stderr)


def shim(b: Bench) -> Rows:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    if b.scale > 1:
        return
    if not (pyenv / "shims/python3").exists():
        print(f"the shim row is left out, since {pyenv} has no python3", file=sys.stderr)
        return
    b.edit("m.cpp", "#include <Python.h>\n" + VALUE)
    b.write("module.toml", 'sources = ["m.cpp"]\nlibraries = ["python"]')
    python = Path(b.output(pyenv / "shims/python3", "-c", "import sys; print(sys.executable)").strip())

    def load_with(folder: Path) -> float:
        b.environment["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
        b.environment["KBUILD_CACHE_DIR"] = str(b.folder / f"cache-{folder.name}")
        return b.api(".")

    times = race(41, 3, peer=partial(load_with, python.parent), api=partial(load_with, pyenv / "shims"))
    yield Row("Warm load of a Python extension, behind a pyenv shim", "without the shim", "0.8x", times)


def crowded(b: Bench) -> Rows:
    if b.scale > 1:
        return
    header_project(b)

    def with_cache(name: str) -> None:
        b.environment["KBUILD_CACHE_DIR"] = str(b.folder / name)

    for name, entries in [("few", 10), ("many", 100_000)]:
        with_cache(name)
        b.command("build", ".")
        for _ in range(entries):
            key = os.urandom(16).hex()
            b.write(f"{name}/kbuild-v1/records/{key}/{key}", "")
            (b.folder / f"{name}/kbuild-v1/blobs/{key}.so").touch()
    few, many = (after(partial(with_cache, name), lambda: b.api(".")) for name in ["few", "many"])
    yield Row("Warm load among 100,000 entries", "among 10", "1x", race(41, 3, peer=few, api=many))


def many_files(b: Bench) -> Rows:
    names = [f"s{n}.cpp" for n in range(200 * b.scale)]
    for n, name in enumerate(names):
        b.write(f"a/{name}", f'#include "common.h"\nint s{n}(int x) {{ return common(x) * {n}; }}\n')
    b.write("a/common.h", "#pragma once\ninline int common(int x) { return x + 1; }\n")
    b.edit("a/edited.cpp", VALUE)
    names.insert(len(names) // 2, "edited.cpp")
    b.write("a/module.toml", f"sources = {names}")
    b.write("a/CMakeLists.txt", PROJECT.format("") + f"add_library(m MODULE {' '.join(names)})\n")
    shutil.copytree(b.folder / "a", b.folder / "clean")
    rounds = 3 if b.scale == 1 else 1

    def cmake(cwd: str, *options: str) -> float:
        return b.time(*CMAKE, *options, cwd=cwd) + b.time("ninja", "-C", "out", cwd=cwd)

    ours = {"command": lambda: b.command("build", "a"), "api": lambda: b.api("a")}
    cold = {name: after(lambda: b.remove("cache"), run) for name, run in ours.items()}
    peer = after(lambda: b.remove("a/out"), lambda: cmake("a"))
    yield Row("200 files, cold", "CMake and Ninja", "1x", race(rounds, 0, peer=peer, **cold))
    ours["peer"] = lambda: b.time("ninja", "-C", "a/out")
    edited = {name: after(lambda: b.edit("a/edited.cpp", VALUE), run) for name, run in ours.items()}
    target = "1.2x" if b.scale == 1 else "1x"
    yield Row("200 files, one edited", "Ninja", target, race(rounds * 5, 2, **edited))

    def checkout() -> None:
        b.remove("b")
        shutil.copytree(b.folder / "clean", b.folder / "b")

    ours = {
        "peer": lambda: cmake("b", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"),
        "command": lambda: b.command("build", "b"),
        "api": lambda: b.api("b"),
    }
    fresh = {name: after(checkout, run) for name, run in ours.items()}
    yield Row("200 files in a new checkout", "CMake, Ninja and ccache", "10x", race(rounds, 1, **fresh))


def heavy(b: Bench) -> Rows:
    headers = "algorithm chrono complex functional iostream map memory random regex thread unordered_map vector"
    source = "".join(f"#include <{name}>\n" for name in headers.split()) + functions(10 * b.scale) + VALUE
    b.write("module.toml", 'sources = ["m.cpp"]')
    runs = {
        "peer": lambda: b.time(*CXX, "-shared", "m.cpp", "-o", "m.so"),
        "command": lambda: b.command("build", "."),
        "api": lambda: b.api("."),
    }
    edited = {name: after(lambda: b.edit("m.cpp", source), run) for name, run in runs.items()}
    totals = {}
    for name, run in edited.items():
        b.remove("cache")
        totals[name] = sum(run() for _ in range(20))
    yield Row("Heavy headers, twenty edits from cold", "g++", "2x", totals)
    yield Row("Heavy headers, one edit once warm", "g++", "3x", race(5, 0, **edited))


def device(b: Bench) -> Rows:
    b.write("module.toml", 'kind = "device"\nsources = ["k.cu"]')
    runs = {
        "peer": lambda: b.time(CUDA / "bin/nvcc", "-cubin", "-arch=sm_90", "k.cu"),
        "command": lambda: b.command("build", "."),
        "api": lambda: b.api("."),
    }
    small = {name: after(lambda: b.edit("k.cu", kernels(b.scale)), run) for name, run in runs.items()}
    yield Row("Small device kernel, cold", "nvcc -cubin", "4x", race(11, 1, **small))

    source = "#include <cub/block/block_reduce.cuh>\n" + "".join(
        f'extern "C" __global__ void sum{n}(float* x) {{\n    using Reduce = cub::BlockReduce<float, 256>;\n'
        "    __shared__ Reduce::TempStorage storage;\n    x[0] = Reduce(storage).Sum(x[threadIdx.x] + EDIT);\n}\n"
        for n in range(b.scale)
    )
    options = ["-arch=sm_90", "--no-cache", f"-I{CUDA}/include", f"-I{CUDA}/include/cccl"]
    runs["peer"] = lambda: b.time(b.tools / "nvrtc_peer", "k.cu", *options)
    cub = {name: after(lambda: b.edit("k.cu", source), run) for name, run in runs.items()}
    yield Row("Edit a CUB kernel", "NVRTC", "3x", race(3, 1, **cub))


def gpu(b: Bench) -> Rows:
    b.edit("k.cu", kernels(b.scale))
    b.write("module.toml", 'kind = "device"\nsources = ["k.cu"]')
    b.environment |= {"CUPY_CACHE_DIR": str(b.folder / "cupy"), "TORCH_EXTENSIONS_DIR": str(b.folder / "torch")}
    b.environment["TORCH_CUDA_ARCH_LIST"] = "9.0"

    def peer(name: str) -> Callable[[], float]:
        return lambda: float(b.output(sys.executable, ROOT / "bench/gpu_peer.py", name, "k.cu").split()[-1])

    first = race(3, 1, pytorch=peer("pytorch"), cupy=peer("cupy"), api=lambda: b.api(".", "--kernel", "saxpy"))
    yield Row("GPU: first warm load in a process", "PyTorch load_inline", "8x", {**first, "peer": first["pytorch"]})
    yield Row("GPU: first warm load in a process", "CuPy", "8x", {**first, "peer": first["cupy"]})
    later = race(3, 0, peer=peer("cupy-later"), api=lambda: b.load(".", "--kernel", "saxpy")[1])
    yield Row("GPU: each later warm load", "CuPy", "2x", later)


def build_tools(folder: Path) -> None:
    b = Bench(folder, folder, 1)
    libraries = [f"-L{BUILD}", "-lkbuild", f"-Wl,-rpath,{BUILD}"]
    b.time("g++", "-std=c++20", "-O2", f"-I{ROOT}/include", ROOT / "bench/load.cpp", *libraries, "-o", "load")
    libraries = [f"-L{CUDA}/lib64", "-lnvrtc", f"-Wl,-rpath,{CUDA}/lib64"]
    b.time("gcc", "-O2", f"-I{CUDA}/include", ROOT / "bench/nvrtc_peer.c", *libraries, "-o", "nvrtc_peer")


def main() -> None:
    rows = {row.__name__: row for row in [detect, one_file, warm, shim, crowded, many_files, heavy, device, fleet, gpu]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(rows)[:-1])
    parser.add_argument("--scale", type=int, action="append")
    parser.add_argument("--output", type=Path, default=ROOT / "bench/results/pipeline.csv")
    options = parser.parse_args()
    old = list(csv.reader(options.output.open()))[1:] if options.output.exists() else []
    results = {(line[0], line[1], line[2]): line for line in old}
    with tempfile.TemporaryDirectory() as scratch:
        build_tools(Path(scratch, "tools"))
        for scale in options.scale or [1, 10]:
            for name in options.rows:
                for row in rows[name](Bench(Path(scratch, f"{name}-{scale}"), Path(scratch, "tools"), scale)):
                    times = [
                        f"{row.seconds[who] * 1000:.4g}" if who in row.seconds else ""
                        for who in ["peer", "command", "api"]
                    ]
                    results[row.work, str(scale), row.peer] = [row.work, str(scale), row.peer, *times, row.target]
                    print(*results[row.work, str(scale), row.peer], sep=" | ", flush=True)
    with options.output.open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([["work", "scale", "peer", "peer_ms", "command_ms", "api_ms", "target"], *results.values()])


if __name__ == "__main__":
    main()
