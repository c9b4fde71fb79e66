"""The command that runs the coreference experiment."""

from pathlib import Path
from typing import Annotated

from byline_agents.cli.options import option


def coref(
    train: Annotated[Path, option("train", "A folder of CoNLL-U files to learn from.")],
    test: Annotated[Path, option("test", "A folder of CoNLL-U files to score on.")],
    labelled: Annotated[
        str | None,
        option("labelled", "A file's stem; by default, each in turn.", metavar="DOCUMENT"),
    ] = None,
    mentions: Annotated[
        int | None, option("mentions", "Label only its first so many mentions.", min=2)
    ] = None,
    seed: Annotated[int, option("seed", "For co-training and self-training.", min=0)] = 0,
    json: Annotated[bool, option("json", "Print JSON, for scripts.")] = False,
) -> None:
    """Compare weak learners on noun-phrase coreference, with one document labelled."""
    from byline.coref import experiment
    from byline.coref.treebank import read_folder
    from byline_agents.terminal import progress
    from byline_agents.terminal.coref import show_json, show_table

    training = read_folder(train)
    chosen, testing = experiment.choices(training, labelled, mentions), read_folder(test)
    if both := {each.name for each in training} & {each.name for each in testing}:
        progress.say(f"Both folders have a document {min(both)!r}; if it is one, scores flatter")
    with progress.bars() as bars:
        advance = progress.shares(bars, "Learning")
        results = experiment.run(training, testing, chosen, mentions, seed, advance)
    if json:
        show_json(results)
    else:
        show_table(results, [training[place].name for place in chosen], mentions)
