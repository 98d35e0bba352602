#!/usr/bin/env python3
"""Rewrites the tables of docs/performance.md, and its charts, from bench/results/. It needs matplotlib."""

import csv
import re
import statistics
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parent.parent
MODULES = ["rng", "reduce", "conv"]
Record = dict[str, str]


def read(name: str) -> list[Record]:
    return list(csv.DictReader((ROOT / f"bench/results/{name}.csv").open()))


def figure(text: str | float) -> str:
    if text == "":
        return ""
    return f"{float(text):,.0f}" if float(text) >= 100 else f"{float(text):.3g}"


def table(head: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def pipeline_ratios(row: Record) -> list[float]:
    return [float(row["peer_ms"]) / float(row[way]) for way in ["command_ms", "api_ms"] if row[way]]


def pipeline_table(rows: list[Record]) -> str:
    return table(
        ["Work", "Peer", "Peer, ms", "Command, ms", "API, ms", "Speed-up", "Target"],
        [
            [row["work"], row["peer"], figure(row["peer_ms"]), figure(row["command_ms"]), figure(row["api_ms"])]
            + ["; ".join(f"{figure(ratio)}x" for ratio in pipeline_ratios(row)), row["target"]]
            for row in rows
        ],
    )


def real_table(rows: list[Record]) -> str:
    return table(
        ["Work", "Set", "Peer", "Peer, s", "kbuild, s", "Speed-up", "Target"],
        [
            [row["work"], row["set"], row["peer"], figure(row["peer_s"]), figure(row["command_s"])]
            + [f"{float(row['peer_s']) / float(row['command_s']):.2f}x", row["target"]]
            for row in rows
        ],
    )


def speed_up(row: Record) -> float:
    return float(row["peer_us"]) / float(row["kbuild_us"])


def kernel_table(rows: list[Record]) -> str:
    text = table(
        ["Case", "Best peer", "Peer, µs", "kbuild, µs", "Floor, µs", "Speed-up", "Target"],
        [
            [row["case"], row["peer"], figure(row["peer_us"]), figure(row["kbuild_us"]), figure(row["floor_us"])]
            + [f"{speed_up(row):.2f}x", row["target"]]
            for row in rows
        ],
    )
    return f"{text}\nGeometric mean: {statistics.geometric_mean(map(speed_up, rows)):.2f}x.\n"


def chart(name: str, title: str, bars: list[tuple[str, float]]) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kbuild", "font.size": 9})
    _, axes = plt.subplots(figsize=(9, 0.8 + 0.24 * len(bars)), layout="constrained")
    labels, ratios = zip(*bars, strict=True)
    colours = ["#2a6fb0" if ratio >= 1 else "#c8553d" for ratio in ratios]
    drawn = axes.barh(range(len(bars)), [ratio - 1 for ratio in ratios], left=1, color=colours, tick_label=labels)
    axes.bar_label(drawn, [f"{figure(ratio)}x" for ratio in ratios], padding=3)
    axes.set(xscale="log", xlim=(min(ratios) / 2, max(ratios) * 2), ylim=(len(bars), -1), title=title)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter("")
    plt.savefig(ROOT / f"docs/{name}.svg", metadata={"Date": None})


def main() -> None:
    pipeline = read("pipeline")
    tables = {
        f"pipeline {scale}": pipeline_table([row for row in pipeline if row["scale"] == scale]) for scale in ["1", "10"]
    }
    tables["real"] = real_table(read("real"))
    for module in MODULES:
        for device, shapes in {(row["device"], row["set"]) for row in read(module)}:
            rows = [row for row in read(module) if (row["device"], row["set"]) == (device, shapes)]
            tables[f"{module} {device} {shapes}"] = kernel_table(rows)
    page = ROOT / "docs/performance.md"
    marked = re.compile(r"<!-- (.+?) -->\n.*?<!-- end -->", re.DOTALL)
    page.write_text(marked.sub(lambda found: f"<!-- {found[1]} -->\n{tables[found[1]]}<!-- end -->", page.read_text()))

    usual = [row for row in pipeline if row["scale"] == "1"]
    bars = [(f"{row['work']} ({row['peer']})", pipeline_ratios(row)[-1]) for row in usual]
    chart("pipeline", "From source to a loaded kernel: speed-up over the peer", bars)
    tuned = [row for module in MODULES for row in read(module) if row["set"] == "tuned"]
    for device, title in [("cuda", "Kernels on an H100"), ("cpu", "Kernels on the CPU")]:
        bars = [(f"{row['case']} ({row['peer']})", speed_up(row)) for row in tuned if row["device"] == device]
        chart(f"kernels-{device}", f"{title}: speed-up over the best peer", bars)


if __name__ == "__main__":
    main()
