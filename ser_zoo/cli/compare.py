"""`ser-zoo compare`."""

from ser_zoo.cli.arguments import Parser
from ser_zoo.progress import notice
from ser_zoo.tables import as_csv, as_latex, as_markdown, print_table

CAPTIONS = {
    "run": "Test scores (%), pooled over folds and seeds",
    "pair": "Runs on the same splits: paired t-tests on UAR, Holm-adjusted",
    "gap": "What speaker overlap adds (points)",
    "setting": "Settings that differ",
}


def compare_command(arguments: list[str], summary: str) -> None:
    parser = Parser("compare", summary, ("table", "csv", "markdown", "latex"))
    parser.add_argument("runs", nargs="+", metavar="RUN", help="Folders of finished runs.")
    options = parser.parse_intermixed_args(arguments)

    from ser_zoo.run_folder.run import Run
    from ser_zoo.scoring.compare import comparison_rows, side_by_side
    from ser_zoo.scoring.wording import readable

    tables = comparison_rows([Run.open(folder) for folder in options.runs])
    if len(options.runs) > 1 and not tables["pair"]:
        notice("No two of these runs share their splits, so there are no paired tests.")
    if options.format == "csv":
        print(as_csv([{"kind": kind, **row} for kind, rows in tables.items() for row in rows]), end="")
        return
    for kind in filter(tables.get, tables):
        rows = side_by_side(tables[kind]) if kind == "setting" else list(map(readable, tables[kind]))
        if options.format == "latex":
            print(f"% {CAPTIONS[kind]}\n{as_latex(rows)}")
        elif options.format == "markdown":
            print(f"{CAPTIONS[kind]}\n\n{as_markdown(rows)}")
        else:
            print(CAPTIONS[kind])
            print_table(rows)
            print()
