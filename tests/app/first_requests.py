"""Fails if a request makes numba compile or load a kernel that starting the service did not."""

import gc
import sys

from numba.core.dispatcher import Dispatcher

from query2box.app.live_model import LiveModel
from query2box.app.scratch import scratch_folder
from query2box.app.settings import Settings
from query2box.model.request import parse_request
from tests.app.exchanges import ENTITY, HOP


def loaded_kernels():
    kernels = (kernel for kernel in gc.get_objects() if issubclass(type(kernel), Dispatcher))
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}


with scratch_folder(None) as scratch:
    engine = LiveModel(Settings(model=sys.argv[1]), scratch / "models").engine
warm = loaded_kernels()
both = {"op": "intersect", "inputs": [HOP, ENTITY]}
for query in (ENTITY, HOP, both, {"op": "union", "inputs": [HOP, both, ENTITY]}):
    for options in (
        {"method": "exact", "explain": True},
        {"method": "beam", "explain": True, "top_k": 50},
        {"explain": True, "top_k": 500},
        {"radius": 3.5},
        {"radius": "auto"},
        {"types": ["person"], "exclude_known": True},
        {"among": ["city1"]},
    ):
        engine.answer(parse_request({"query": query, **options}))
engine.answer_many([parse_request({"query": query}) for query in (HOP, both)])
engine.catalog.entity("city0", embedding=True)
engine.catalog.find_entities("Zürich")
engine.catalog.find_relations("lives")
assert warm
assert loaded_kernels() == warm, loaded_kernels() - warm
