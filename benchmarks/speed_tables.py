"""The tables of docs/speed.md."""

from collections import defaultdict

from common import load

from ser_zoo.tables import as_markdown


def figure(cell: str | float) -> str:
    """Two digits, or the whole number."""
    value = float(cell)
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def against_peers(name: str, heading: str = "Times as fast", ratio: str = "{faster:.1f}") -> str:
    rows = []
    for row in load(f"speed-{name}"):
        ours, peer = float(row["seconds"]), float(row.get("peer_seconds") or "nan")
        shown = {"Work": row["work"], "Seconds": f"{ours:.3g}"}
        if row.get("peer"):
            compared = ratio.format(slower=ours / peer, faster=peer / ours)
            shown |= {"Reference": row["peer"], "Its seconds": f"{peer:.3g}", heading: compared}
        if row.get("peak_megabytes"):
            shown["Peak memory"] = f"{float(row['peak_megabytes']):.0f} MB"
        rows.append(shown)
    return as_markdown(rows)


def by_size(name: str, heading: str, without: str = "") -> str:
    """A column per number of clips. A cell has the command's seconds, and then those from Python."""
    rows, peaks = defaultdict(dict), defaultdict(float)
    for row in load(f"speed-{name}"):
        work, count = row["work"].removeprefix(without), int(row["clips"] or 1)
        times = [figure(row[key]) for key in ("seconds", "python_seconds") if row.get(key)]
        rows[work][count] = " / ".join(times)
        peaks[work] = max(peaks[work], float(row.get("peak_megabytes", 0)))
    counts = sorted({count for cells in rows.values() for count in cells})
    return as_markdown(
        [
            {heading: work}
            | {f"{count:,} clips" if count > 1 else "One clip, or none": cells.get(count) for count in counts}
            | ({"Peak memory": f"{peaks[work]:,.0f} MB"} if peaks[work] else {})
            for work, cells in rows.items()
        ]
    )


def tables() -> dict[str, str]:
    large = [
        {"Work": row["work"], "Peak memory": f"{float(row['peak_megabytes']):,.0f} MB"}
        for row in load("speed-large")
    ]
    default = [
        {"Work": row["work"], "Command line, seconds": figure(row["seconds"])}
        | {
            "Python, seconds": figure(row["python_seconds"]),
            "The command's peak memory": f"{float(row['peak_megabytes']):.0f} MB",
        }
        for row in load("speed-default")
    ]
    (streams,) = load("speed-streams")
    return {
        "server": against_peers("server", "Share of its throughput", "{faster:.0%}"),
        "streams": as_markdown(
            [
                {"Streams": streams["streams"], "Final segments": streams["segments"]}
                | {"Median delay": f"{float(streams['median']):.2f} s"}
                | {"95th percentile": f"{float(streams['p95']):.2f} s"}
                | {"Running estimates sent": f"{float(streams['estimates']):.0%}"}
            ]
        ),
        "default": as_markdown(default),
        "race": against_peers("race"),
        "encoder": against_peers("encoder"),
        "layers": against_peers("layers"),
        "start_up": against_peers("start-up", "Time relative to it", "{slower:.2f}"),
        "epoch": against_peers("epoch", "The network's share", "{faster:.0%}"),
        "kernels": against_peers("kernels", ratio="{faster:.0f}"),
        "front_ends": against_peers("front-ends", ratio="{faster:.0f}"),
        "long": against_peers("long"),
        "predict": by_size("predict", "Family", "predict "),
        "fit": by_size("fit", "Family", "fit "),
        "commands": by_size("commands", "Command"),
        "app": by_size("app", "Work", "predict "),
        "large": as_markdown(large),
    }
