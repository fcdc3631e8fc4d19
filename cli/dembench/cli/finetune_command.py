"""The `finetune` command."""

from pathlib import Path

import click

from dembench import baselines
from dembench.cli import options, output
from dembench.core.extras import needing_extras


@click.command()
@click.argument("fer2013", type=options.PATH)
@options.out("FILE.safetensors", "The weights to write.")
@options.config
@options.sets
@options.seed
@options.as_json
def finetune(
    fer2013: Path, out: Path, config: Path | None, sets: tuple[str, ...], seed: int, as_json: bool
) -> None:
    """Fine-tune I-CARE's face network on your copy of FER2013."""
    settings = options.settings(config, sets)
    with needing_extras("`finetune`"):
        done = baselines.finetune(fer2013, out, settings=settings, seed=seed, progress=True)
    if as_json:
        history = [vars(epoch) for epoch in done.history]
        output.show_json(vars(done) | {"history": history})
        return
    tested = "" if done.test_accuracy is None else f" Its test accuracy is {done.test_accuracy:.3f}."
    output.show(f"Trained on {done.pictures} pictures.{tested} Use it with --set face_weights={out}")
