"""What to train, and for how long: each preset's choices for a graph and the time allowed."""

import math
from dataclasses import dataclass, replace

from query2box.model.graph import Graph
from query2box.model.manifest import Architecture
from query2box.training.mining import LANES
from query2box.training.options import TrainOptions
from query2box.training.sampling import Sampling
from query2box.training.schedule import NEVER, Schedule


@dataclass(frozen=True, kw_only=True)
class Lessons:
    """What a step draws, and how far it moves the weights."""

    sampling: Sampling
    entity_rate: float
    relation_rate: float
    network_rate: float = 0.0


@dataclass(frozen=True, kw_only=True)
class LinkRecipe(Lessons):
    dim: int
    penalty: float


@dataclass(frozen=True, kw_only=True)
class Recipe(Lessons):
    architecture: Architecture
    gamma: float | None  # the margin of the paper's loss; None for the sampled softmax
    initial_reach: float  # first values lie within this, over the dimension
    is_taught: bool = False  # whether the boxes also learn the link scorer's guesses
    dense: bool = False  # whether Adam also moves the rows that a step did not touch
    hard_negatives: int = 0  # mined for each query from the shared ones; 0 keeps them all
    alignment: float = 0.0  # the weight of `alignment_loss`, beside the sampled softmax
    margin: float = 0.0  # by which the sampled softmax wants answers to be nearer
    # These two keep facts from being learned by rote.
    anchor_noise: float = 0.0  # relative to each coordinate
    dropout: float = 0.0  # the share of each box's dimensions that a step opens wide


@dataclass(frozen=True)
class Update:
    """What `--from` starts with."""

    architecture: Architecture
    link_dim: int
    steps: int
    new_share: float  # of the facts, that the old model did not learn from


PAPER = Recipe(
    architecture=Architecture(dim=400, alpha=0.2, width=800, operators="paper"),
    sampling=Sampling(
        mix=dict.fromkeys(["1p", "2p", "3p", "2i", "3i"], 512),
        positives=1,
        negatives=128,
        shared=False,
        negative_power=0,
        fan_power=0,
        edge_budget=2**62,
    ),
    gamma=24,
    initial_reach=26,
    entity_rate=1e-4,
    relation_rate=1e-4,
    network_rate=1e-4,
    dense=True,
)
_PAPER_EPOCHS = 250

_SHARES = {"1p": 12, "2p": 5, "3p": 5, "2i": 5, "3i": 5}
_MOST_COORDINATES = {"fast": 40e6, "best": 256e6, "paper": 256e6}  # training holds four floats for each
_USUAL_MINUTES = 15
_FADE = 0.7
LINK_SHARE = 0.2  # of the time, at most
_SECONDS_A_STEP = 0.09  # of a whole run on two cores, for each step of the boxes


def tuned_recipe(dim: int, batch_size: int, pool: int) -> Recipe:
    """Distances sum over dimensions, so the same change of distance takes a smaller step in each."""
    return Recipe(
        architecture=Architecture(dim=dim, alpha=0.2, width=32, operators="tuned"),
        sampling=Sampling(
            mix={shape: share * batch_size // sum(_SHARES.values()) for shape, share in _SHARES.items()},
            positives=8,
            negatives=pool,
            shared=True,
            negative_power=0.5,
            fan_power=0.7,
            edge_budget=2**13,
        ),
        gamma=None,
        initial_reach=10,
        entity_rate=0.8 / dim,
        relation_rate=0.6 / dim,
        network_rate=1e-3,
        is_taught=True,
        hard_negatives=12,
        alignment=0.15,
        margin=1.5,
        anchor_noise=0.2,
        dropout=0.3,
    )


def choose_recipe(options: TrainOptions, graph: Graph, update: Update | None = None) -> Recipe:
    if options.preset == "paper":
        recipe = PAPER
    else:
        effort = 2 if options.preset == "best" else 1
        dim = update.architecture.dim if update else _dimensions(options, graph)
        recipe = tuned_recipe(dim, _batch_size(graph), pool=effort * _pool(graph))
    return replace(recipe, architecture=update.architecture) if update else recipe


def choose_link_recipe(options: TrainOptions, graph: Graph, update: Update | None = None) -> LinkRecipe:
    """A hop reads every coordinate, so more dimensions than this would slow `beam` for little gain."""
    most = 512 if options.preset == "best" else 256
    wanted = min(most, 0.85 * _dimensions(options, graph))
    return LinkRecipe(
        dim=update.link_dim if update else LANES * max(2, round(wanted / LANES)),
        sampling=Sampling(
            mix={"1p": _batch_size(graph)},
            positives=4,
            negatives=_pool(graph) * 3 // 4,
            shared=True,
            negative_power=0.5,
            fan_power=0.7,
            edge_budget=2**13,
        ),
        entity_rate=0.03,
        relation_rate=0.03,
        penalty=0.04,
    )


def _batch_size(graph: Graph) -> int:
    return 256 if graph.fact_count < 10_000 else 512 if graph.fact_count < 50_000 else 1024


def _pool(graph: Graph) -> int:
    return min(1024, 64 + graph.entity_count // 4)


def _dimensions(options: TrainOptions, graph: Graph) -> int:
    """More facts need more room, and more time can fill it."""
    patience = min(1.3, ((options.minutes or _USUAL_MINUTES) / _USUAL_MINUTES) ** 0.25)
    wanted = min(400, 0.45 * graph.fact_count**0.5) * patience * (1.5 if options.preset == "best" else 1)
    wanted = min(wanted, _MOST_COORDINATES[options.preset] / graph.entity_count)
    return LANES * max(2, round(float(wanted) / LANES))


def choose_schedule(
    options: TrainOptions, recipe: Recipe, graph: Graph, can_validate: bool, update: Update | None = None
) -> Schedule:
    batch_size = recipe.sampling.batch_size
    if options.preset == "paper":
        epoch = -(-len(graph.fan_relations) // recipe.sampling.mix["1p"])  # one pass over the 1p queries
        return Schedule(end_step=options.steps or _PAPER_EPOCHS * epoch, fade=0)
    peak = min(1, 0.4 + update.new_share) if update else 1
    if options.steps:
        return Schedule(end_step=options.steps, fade=_FADE, peak=peak)
    most = max(10_000, 5 * graph.fact_count // batch_size) * (10 if options.preset == "best" else 1)
    if not can_validate:  # nothing would say when to stop
        most = min(most, max(600, 30 * graph.fact_count // batch_size))
    elif options.minutes:
        most = int(NEVER)
    if update and update.new_share < 0.5 and most < NEVER:
        most = max(200, round(min(most, update.steps) * (0.05 + 1.5 * update.new_share)))
    first_check = max(200, graph.fact_count // batch_size)
    # At the full rate, noise hides slow gains. Someone who has granted the time would rather have those.
    least = 20 * graph.fact_count // batch_size if options.minutes else 0
    return Schedule(
        end_step=most,
        fade=_FADE,
        peak=peak,
        stops_early=can_validate,
        least_steps=least,
        next_check=first_check,
    )


def link_schedule(options: TrainOptions, graph: Graph, boxes: Schedule) -> Schedule:
    """The penalty keeps the link scorer from overfitting, so it needs no validation to stop it."""
    enough = max(400, 40 * graph.fact_count // _batch_size(graph)) * (4 if options.preset == "best" else 1)
    end_step = min(enough, math.ceil(0.6 * boxes.end_step))
    return Schedule(end_step=end_step, fade=0.9, peak=boxes.peak**2, next_check=max(500, enough // 8))


def planned_seconds(options: TrainOptions, boxes: Schedule) -> float:
    """Roughly how long the run will take. It sizes the samples, which must not depend on a clock."""
    return min(60 * options.minutes if options.minutes else 3600, 15 + _SECONDS_A_STEP * boxes.end_step)


def absorbing_schedule(before: Schedule) -> Schedule:
    """A short, gentler run that learns the held-out facts too."""
    return Schedule(end_step=-(-before.step // 8), fade=1, peak=0.5 * before.peak)
