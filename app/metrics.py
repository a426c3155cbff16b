"""Prometheus metrics. No label takes its value from a request, so the number of series is bounded."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_registry = CollectorRegistry()

REQUESTS = Counter("query2box_requests", "Requests, by outcome.", ["route", "status"], registry=_registry)
LATENCY = Histogram(
    "query2box_request_duration_seconds", "Time to reply.", ["route"], buckets=_SECONDS, registry=_registry
)
RELOADS = Counter(
    "query2box_reloads", "New models that a worker loaded or rejected.", ["outcome"], registry=_registry
)
WAITING = Gauge(
    "query2box_waiting_requests", "Requests in the queues.", multiprocess_mode="livesum", registry=_registry
)
WORKERS = Gauge(
    "query2box_workers", "Workers that are serving.", multiprocess_mode="livesum", registry=_registry
)
LOADED_AT = Gauge(
    "query2box_model_loaded_timestamp_seconds",
    "When the model was loaded, in the worker that loaded it longest ago.",
    multiprocess_mode="livemin",
    registry=_registry,
)


def exposition() -> bytes:
    """Of the whole service, whichever worker is asked."""
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(_registry)
    merged = CollectorRegistry()
    MultiProcessCollector(merged)  # type: ignore[no-untyped-call]
    return generate_latest(merged)
