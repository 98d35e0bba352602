"""Compiles a PyTensor graph with PyTensor's own route, and saves each C++ module that it generates for kbuild.

usage: graphs.py network|likelihood FOLDER

It prints the seconds that PyTensor spent in compiling and importing the modules.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import pytensor
import pytensor.tensor as pt
from pytensor.link.c import cmodule


def network() -> tuple[list[Any], list[Any]]:
    x, first, second = pt.matrices("x", "first", "second")
    bias, labels = pt.vector("bias"), pt.lvector("labels")
    scores = pt.special.log_softmax(pt.tanh(x @ first + bias) @ second, axis=1)
    loss = -scores[pt.arange(labels.shape[0]), labels].mean() + 1e-3 * (first**2).sum()
    return [x, first, second, bias, labels], [loss, *pytensor.grad(loss, [first, second, bias])]


def likelihood() -> tuple[list[Any], list[Any]]:
    y, means, scales, weights = pt.vectors("y", "means", "scales", "weights")
    z = (y[:, None] - means) / pt.exp(scales)
    density = pt.logsumexp(pt.special.log_softmax(weights, axis=0) - z**2 / 2 - scales, axis=1)
    total = density.sum() - pt.abs(pt.diff(pt.cumsum(means))).max()
    return [y, means, scales, weights], [total, *pytensor.grad(total, [means, scales, weights])]


def main() -> None:
    folder = Path(sys.argv[2])
    original = cmodule.GCC_compiler.compile_str
    times: list[float] = []

    def compile_and_save(module_name: str, src_code: str, **options: Any) -> Any:
        start = time.perf_counter()
        module = original(module_name, src_code, **options)
        if module_name.startswith("m") and options.get("py_module", True):
            times.append(time.perf_counter() - start)
            own = folder / module_name
            own.mkdir(parents=True)
            (own / "mod.cpp").write_text(src_code)
            includes = [*options["include_dirs"], *cmodule.std_include_dirs()]
            flags = [*options["preargs"], "-fvisibility=hidden"]
            links = [f"-L{path}" for path in options["lib_dirs"]] + [f"-l{name}" for name in options["libs"]]
            (own / "module.toml").write_text(
                f'sources = ["mod.cpp"]\nlibraries = ["python"]\ninclude_dirs = {json.dumps(includes)}\n'
                f"flags.gnu = {json.dumps(flags)}\nlink_flags.gnu = {json.dumps(links)}\n"
            )
        return module

    cmodule.GCC_compiler.compile_str = staticmethod(compile_and_save)
    pytensor.function(*{"network": network, "likelihood": likelihood}[sys.argv[1]](), mode="CVM")
    print(sum(times))


if __name__ == "__main__":
    main()
