#!/usr/bin/env python3
"""Writes the C++ source that carries files inside the library.

usage: embed.py files OUTPUT SOURCE_ROOT FILE...
       embed.py worker OUTPUT EXECUTABLE
       embed.py tracer OUTPUT LIBRARY
"""

import hashlib
import json
import sys
from pathlib import Path

PREFACE = """#include "support/embedded.hpp"

#if defined(__APPLE__)
#define SECTION ".const_data"
#elif defined(_WIN32)
#define SECTION ".section .rdata,\\"dr\\""
#else
#define SECTION ".section .rodata"
#endif
"""


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def carry(symbol: str, path: Path) -> str:
    """The assembler reads the file, which is far quicker than compiling it as an array."""
    lines = f"\n{symbol}:\n.incbin {literal(str(path.resolve()))}\n.text\n"
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return f'__asm__(SECTION {literal(lines)}); // {digest}\nextern const char {symbol}[] __asm__("{symbol}");\n'


def view(symbol: str, path: Path) -> str:
    return f"{{{symbol}, {path.stat().st_size}}}"


def files_source(root: Path, paths: list[Path]) -> str:
    text = rows = ""
    for index, path in enumerate(paths):
        name = path.resolve().relative_to(root.resolve()).as_posix()
        text += carry(f"kbuild_file_{index}", path)
        rows += f"        {{{literal(name)}, {view(f'kbuild_file_{index}', path)}}},\n"
    return (
        f"{text}std::span<const kbuild::EmbeddedFile> kbuild::embedded_files() {{\n"
        f"    static constexpr EmbeddedFile all[] = {{\n{rows}    }};\n    return all;\n}}\n"
    )


def worker_source(path: Path) -> str:
    identity = hashlib.sha256(path.read_bytes()).hexdigest()[:32]
    return (
        carry("kbuild_worker", path)
        + f"std::string_view kbuild::worker_bytes() {{ return {view('kbuild_worker', path)}; }}\n"
        + f'std::string_view kbuild::build_id() {{ return "{identity}"; }}\n'
    )


def tracer_source(path: Path) -> str:
    return (
        '#include "platform/trace_log.hpp"\n'
        + carry("kbuild_tracer", path)
        + f"std::string_view kbuild::tracer_bytes() {{ return {view('kbuild_tracer', path)}; }}\n"
    )


def main() -> None:
    mode, output, first, *rest = sys.argv[1:]
    if mode == "files":
        body = files_source(Path(first), [Path(name) for name in rest])
    elif mode == "worker":
        body = worker_source(Path(first))
    else:
        body = tracer_source(Path(first))
    Path(output).write_text(PREFACE + body, encoding="utf-8")


if __name__ == "__main__":
    main()
