"""`ser-zoo list` and `ser-zoo data`: what there is to use."""

import json
from dataclasses import asdict

from ser_zoo.cli.arguments import Parser
from ser_zoo.progress import notice
from ser_zoo.recognizer import registry
from ser_zoo.tables import percent, print_table


def list_command(arguments: list[str], summary: str) -> None:
    options = Parser("list", summary, ("table", "json")).parse_args(arguments)
    models = []
    for name, path in registry.pretrained().items():
        description = registry.read_description(path)
        origin = description["provenance"]
        models.append(
            {"name": name, "family": description["family"], "labels": description["labels"]}
            | {"trained_on": origin["trained_on"], "licence": origin["licence"], **origin["score"]}
        )
    if options.format == "json":
        print(json.dumps(models, indent=2))
        return
    print_table(
        [
            {
                "name": model["name"] + (" (default)" if model["name"] == registry.DEFAULT_MODEL else ""),
                "labels": ", ".join(model["labels"]),
                "licence": model["licence"],
                "recipe's UAR": percent(model["uar"]),
                "protocol": model["protocol"],
            }
            for model in models
        ]
    )


def data_command(arguments: list[str], summary: str) -> None:
    parser = Parser("data", summary, ("table", "json"))
    parser.add_argument(
        "corpus", metavar="CLASS", help="EmoDB, Ravdess, CremaD, Casia, Iemocap, Manifest, Folders or Pooled."
    )
    parser.add_argument("root", metavar="PATH", nargs="?", help="By default, its folder under $SER_ZOO_DATA.")
    options = parser.parse_intermixed_args(arguments)

    from ser_zoo.data import corpus_class

    corpus = corpus_class(options.corpus)(root=options.root).corpus
    skipped = [asdict(entry) for entry in corpus.skipped]
    for warning in corpus.warnings:
        notice(f"Warning: {warning}")
    if options.format == "json":
        counts = {"clips": len(corpus.clips), "speakers": len(corpus.speakers), "labels": corpus.label_counts}
        print(json.dumps(counts | {"skipped": skipped}, indent=2))
        return
    minutes = sum(clip.seconds for clip in corpus.clips) / 60
    print(f"{len(corpus.clips)} clips, {len(corpus.speakers)} speakers, {minutes:.1f} minutes\n")
    print_table([{"label": label, "clips": count} for label, count in corpus.label_counts.items()])
    if skipped:
        print(f"\nSkipped {len(skipped)}:")
        print_table(skipped)
