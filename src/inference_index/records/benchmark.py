"""A public quality leaderboard."""

from typing import Annotated, NotRequired

from pydantic import with_config
from typing_extensions import TypedDict

from inference_index.records.fields import CLOSED, OPEN, PositiveCount, Signed, V1Record, about


@with_config(CLOSED)
class BenchmarkSource(TypedDict, total=False):
    kind: Annotated[str, about("What sort of source this is.")]
    url: Annotated[str | None, about("The leaderboard's address.")]
    paths: Annotated[list[str], about("Where in the source the scores are.")]


@with_config(OPEN)
class Score(TypedDict):
    rank: Annotated[PositiveCount, about("The place on the leaderboard.", "rank")]
    variant: Annotated[str | None, about("The model as the leaderboard names it.")]
    root: Annotated[str | None, about("The model's Hub repository.")]
    org: Annotated[str | None, about("Who made the model.")]
    score: Annotated[Signed | None, about("The score.", "the leaderboard's own")]
    model_id: Annotated[str | None, about("The id of the model, if this registry has it.")]
    conf: NotRequired[Annotated[str | None, about("How far the score can be trusted.")]]
    context: NotRequired[Annotated[str | None, about("How the score was obtained.")]]


class Benchmark(V1Record):
    """A public leaderboard of quality, not of speed."""

    name: str = about("The leaderboard's name.")
    category: str | None = about("What it tests.")
    source: BenchmarkSource = about("Where the scores come from.")
    rows: list[Score] = about("One row a model.")
