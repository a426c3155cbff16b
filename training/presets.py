"""What to train and how, for each preset."""

from dataclasses import dataclass, replace

from query2box.model.graph import Graph
from query2box.model.manifest import Architecture
from query2box.training.options import TrainOptions
from query2box.training.sampling import Sampling
from query2box.training.schedule import NEVER, Schedule


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture
    sampling: Sampling
    gamma: float | None  # the margin of the paper's loss; None for the sampled softmax
    initial_reach: float  # first values lie within this, over the dimension
    entity_rate: float
    relation_rate: float
    network_rate: float
    dense: bool = False  # whether Adam moves the rows that a step did not touch
    hard_negatives: int = 0  # mined for each query from the shared ones; 0 keeps them all
    anchor_noise: float = 0.0
    entity_decay: float = 0.0
    margin: float = 0.0


PAPER = Recipe(
    Architecture(dim=400, alpha=0.2, width=800, scaled=False),
    Sampling(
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


def choose_recipe(options: TrainOptions, graph: Graph, inherited: Architecture | None = None) -> Recipe:
    recipe = (
        PAPER
        if options.preset == "paper"
        else tuned_recipe(64 if graph.fact_count < 20000 else 256, 256 if graph.fact_count < 20000 else 1024)
    )
    return replace(recipe, architecture=inherited) if inherited else recipe


def tuned_recipe(dim: int, batch_size: int) -> Recipe:
    shares = {"1p": 12, "2p": 5, "3p": 5, "2i": 5, "3i": 5}
    return Recipe(
        Architecture(dim=dim, alpha=0.2, width=32, scaled=True),
        Sampling(
            mix={shape: share * batch_size // sum(shares.values()) for shape, share in shares.items()},
            positives=4,
            negatives=128,
            shared=True,
            negative_power=0.5,
            fan_power=0.3,
            edge_budget=2**14,
        ),
        gamma=None,
        initial_reach=10,
        entity_rate=3e-3 * 256 / dim,
        relation_rate=2e-3 * 256 / dim,
        network_rate=1e-3,
        hard_negatives=16,
    )


def choose_schedule(
    options: TrainOptions, recipe: Recipe, graph: Graph, held_out: int, update: tuple[int, float] | None
) -> Schedule:
    """`update` is, for `--from`, the old model's steps and the share of the facts that is new to it."""
    if options.preset == "paper":
        epoch = -(-len(graph.fan_relations) // recipe.sampling.mix["1p"])  # one pass over the 1p queries
        return Schedule(end_step=options.steps or _PAPER_EPOCHS * epoch, fade=0)
    if options.steps:
        return Schedule(end_step=options.steps, fade=0.5)
    return Schedule(end_step=NEVER if options.minutes and held_out else 1000, fade=0.5, stops_early=True)


def absorbing_schedule(before: Schedule) -> Schedule:
    """A short, gentler run that learns the held-out facts too."""
    return Schedule(end_step=-(-before.step // 8), fade=1, peak=0.5 * before.peak)
