"""The `fleet` rows of pipeline.py: ranks that start together with empty local caches, and share one Redis server."""

import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import BUILD, Bench, Row, after, race

# A named processor, since ccache starts the compiler to learn what "native" means.
CXX = ["g++", "-std=c++17", "-O3", "-march=x86-64-v3", "-fPIC"]
HEADERS = "#include <algorithm>\n#include <cmath>\n#include <vector>\n"
FUNCTION = """float step{0}(const float* x, int n) {{
    std::vector<float> y(x, x + n);
    for (float& v : y) v = std::sqrt(v * {0} + 1);
    return *std::max_element(y.begin(), y.end());
}}
"""

Commands = Callable[[int], list[list[str | Path]]]


@contextmanager
def redis_server() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    argv = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as server:
        time.sleep(2)  # Also for ccache, which will not trust a file that is newer.
        try:
            yield port
        finally:
            server.terminate()


def start(b: Bench, ranks: int, commands: Commands) -> float:
    """From the start of the first rank to the end of the last. Each has caches of its own."""

    def rank(number: int) -> None:
        caches = {name: str(b.folder / f"ranks/{name}-{number}") for name in ["KBUILD_CACHE_DIR", "CCACHE_DIR"]}
        for argv in commands(number):
            subprocess.run(argv, cwd=b.folder, env=b.environment | caches, stdout=subprocess.DEVNULL, check=True)

    b.remove("ranks")
    (b.folder / "ranks").mkdir()
    with ThreadPoolExecutor(ranks) as pool:
        began = time.perf_counter()
        list(pool.map(rank, range(ranks)))
        return time.perf_counter() - began


def fleet(b: Bench) -> Iterator[Row]:
    functions = "".join(FUNCTION.format(n) for n in range(4 * b.scale))
    b.write("m.cpp", HEADERS + functions + 'extern "C" int value() { return 1; }\n')
    b.write("module.toml", 'sources = ["m.cpp"]')
    contenders: dict[str, Commands] = {
        "peer": lambda n: [
            ["ccache", *CXX, "-c", "m.cpp", "-o", f"ranks/{n}.o"],
            ["g++", "-shared", f"ranks/{n}.o", "-o", f"ranks/{n}.so"],
        ],
        "command": lambda _: [[BUILD / "kbuild", "build", "."]],
        "api": lambda _: [[b.tools / "load", "."]],
    }
    with redis_server() as port:
        url = f"redis://127.0.0.1:{port}"
        b.write("config/kbuild/profile.toml", f'cache.shared.url = "{url}"')
        b.environment |= {"KBUILD_CACHE_KEY": secrets.token_hex(32), "CCACHE_REMOTE_STORAGE": url}
        empty = partial(b.output, "redis-cli", "-p", str(port), "flushall")
        for ranks, who in [(32, "32 ranks start"), (1, "One rank starts")]:
            runs = {name: partial(start, b, ranks, commands) for name, commands in contenders.items()}
            cold = {name: after(empty, run) for name, run in runs.items()}
            target = "2x" if ranks > 1 else ""
            yield Row(f"{who}, server empty", "ccache with Redis", target, race(5, 0, **cold))
            warm = race(11, 1, **runs)
            runs["peer"]()
            b.environment["CCACHE_DIR"] = str(b.folder / "ranks/CCACHE_DIR-0")
            if "remote_storage_hit\t1" not in b.output("ccache", "--print-stats"):
                raise SystemExit("this ccache did not use Redis")
            yield Row(f"{who}, server warm", "ccache with Redis", target, warm)
