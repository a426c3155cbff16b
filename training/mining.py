"""Hard negatives: from a large shared pool, each box keeps the few that its softmax would feel.

A large pool is what makes a model accurate, yet nearly all of it is too far away to matter. So the pool is
measured roughly, in bytes, and a few are drawn by their share of the softmax. Their weights make up for the
draw, so the loss stays an estimate of the whole pool's, however rough the measure.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from query2box.model.arrays import Bytes, Flags, Floats, Ids, kernel
from query2box.model.distance import BoxUnion

LANES = 32  # dimensions that one instruction sums


class Mined(NamedTuple):
    columns: Ids  # (boxes, count) positions in the pool
    log_odds: Floats  # of having been drawn, both times


def mine(
    pool: Floats, log_odds: Floats, is_answer: Flags, boxes: BoxUnion, count: int, chance: float
) -> Mined:
    """`pool` is (negatives, dim), and `is_answer` (boxes, negatives). Answers are drawn only if all are."""
    scale = np.float32(127 / max(pool.max(), -pool.min(), 1e-20))
    width = -(-pool.shape[1] // LANES) * LANES
    codes, bounds = np.zeros((len(pool), width), np.uint8), np.zeros((3, width), np.uint8)
    mined = Mined(*(np.empty((len(is_answer), count), kind) for kind in (np.int32, np.float32)))  # type: ignore[arg-type]
    weights = np.empty(len(pool), np.float32)
    _mine(pool, log_odds, is_answer, boxes, scale, chance, codes, bounds, weights, mined)
    return mined


@kernel
def _encode(values: Floats, offsets: Floats, side: np.float32, scale: np.float32, codes: Bytes) -> None:
    """Clipping a box to the pool's range shifts all its distances alike, which a softmax ignores."""
    for axis in range(len(values)):
        code = (values[axis] + side * offsets[axis]) * scale + np.float32(128)
        code = code if code > 0 else np.float32(0)
        codes[axis] = np.int32(code if code < 255 else np.float32(255))


@kernel
def _mine(
    pool: Floats,
    log_odds: Floats,
    is_answer: Flags,
    boxes: BoxUnion,
    scale: np.float32,
    chance: float,
    codes: Bytes,
    bounds: Bytes,
    weights: Floats,
    mined: Mined,
) -> None:
    for column in range(len(pool)):
        _encode(pool[column], pool[column], np.float32(0), scale, codes[column])
    to_whole, to_outside = boxes.alpha / scale, (np.float32(1) - boxes.alpha) / scale
    for box in range(len(is_answer)):
        for side in range(3):  # low, center, high
            _encode(boxes.centers[box], boxes.offsets[box], np.float32(side - 1), scale, bounds[side])
        least = np.float32(np.inf)
        for column in range(len(pool)):
            whole, outside = _byte_gaps(codes[column], bounds[0], bounds[1], bounds[2])
            cost = to_whole * np.float32(whole) + to_outside * np.float32(outside) + log_odds[column]
            weights[column] = cost = cost + np.float32(1e4) * np.float32(is_answer[box, column])
            least = cost if cost < least else least
        start = (chance + box * 0.618034) % 1  # multiples of the golden ratio spread evenly
        _draw(weights, least, start, log_odds, mined.columns[box], mined.log_odds[box])


@kernel
def _draw(
    costs: Floats, least: np.float32, start: float, log_odds: Floats, columns: Ids, drawn_odds: Floats
) -> None:
    """Systematic sampling, in proportion to exp(-cost): evenly spaced marks along the running sum."""
    weights, total = costs, np.float32(0)
    for column in range(len(costs)):
        power = least - costs[column]
        # Writing a float's bits gives exp to within 6%, and vectorises.
        bits = np.int32(
            (power if power > -60 else np.float32(-60)) * np.float32(2**23 / np.log(2))
            + np.float32(127 << 23)
        )
        weights[column] = weight = np.int32(bits).view(np.float32)
        total += weight
    spacing = total / np.float32(len(columns))
    column, reached = 0, weights[0]
    for place in range(len(columns)):
        mark = np.float32((start + place) * spacing * 0.9999)  # rounding must not carry it past the end
        while reached <= mark and column < len(weights) - 1:
            column += 1
            reached += weights[column]
        columns[place], drawn_odds[place] = column, log_odds[column] + np.log(weights[column] / spacing)


@intrinsic  # type: ignore[untyped-decorator]
def _byte_gaps(typing: Any, point: Any, low: Any, center: Any, high: Any) -> Any:
    """A point's L1 distance to a box's center, and to the box. The rows are bytes, a multiple of `LANES`.

    numba widens bytes to 64 bits, and so never finds the CPU's sum-of-absolute-differences instruction.
    LLVM does, given this loop, which is three times as fast as the one on floats.
    """
    narrow, wide = (ir.VectorType(ir.IntType(bits), LANES) for bits in (8, 32))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def call(name: str, result: Any, *inputs: Any) -> Any:
            kind = ir.FunctionType(result, [value.type for value in inputs])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), inputs)

        rows = [context.make_array(point)(context, builder, argument) for argument in arguments]
        sums = [cgutils.alloca_once_value(builder, wide(None)) for _ in range(2)]
        with cgutils.for_range(builder, builder.udiv(rows[0].nitems, rows[0].nitems.type(LANES))) as loop:
            blocks = (
                builder.gep(builder.bitcast(row.data, narrow.as_pointer()), [loop.index]) for row in rows
            )
            here, lows, centers, highs = (builder.load(block, align=1) for block in blocks)
            nearest = call(f"umin.v{LANES}i8", narrow, call(f"umax.v{LANES}i8", narrow, here, lows), highs)
            for total, there in zip(sums, (centers, nearest), strict=True):
                step = builder.sub(builder.zext(here, wide), builder.zext(there, wide))
                gap = call(f"abs.v{LANES}i32", wide, step, cgutils.true_bit)
                builder.store(builder.add(builder.load(total), gap), total)
        totals = [call(f"vector.reduce.add.v{LANES}i32", wide.element, builder.load(total)) for total in sums]
        return context.make_tuple(builder, signature.return_type, totals)

    return types.UniTuple(types.int32, 2)(point, low, center, high), emit
