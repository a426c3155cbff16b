"""What the service is measured against: an empty FastAPI route, and the formulas in plain PyTorch."""

import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import torch
import uvicorn
from fastapi import FastAPI, Request

from query2box.model.distance import Box, box_distance
from query2box.model.dnf import to_dnf
from query2box.model.folder import load_model
from query2box.model.limits import Limits
from query2box.model.operators import box_model
from query2box.model.request import parse_request
from query2box.model.resolve import resolve


def _serve(folder: Path, listener: socket.socket) -> None:
    torch.set_num_threads(1)
    model, app, limits = load_model(folder), FastAPI(), Limits()
    boxes, alpha = box_model(model), model.architecture.alpha

    @app.post("/empty")
    async def empty():
        return {}

    @app.post("/query")
    async def query(request: Request):
        query = resolve(parse_request(await request.json()), model.entities, model.relations, limits)
        centers, offsets = boxes.embed(to_dnf(query))
        distances = box_distance(boxes.entities, Box(centers[:, None], offsets[:, None]), alpha).amin(0)
        best = zip(*(part.tolist() for part in distances.topk(10, largest=False)), strict=True)
        return {"answers": [{"id": model.entities.ids[row], "distance": far} for far, row in best]}

    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


@contextmanager
def plain_service(folder: Path) -> Iterator[int]:
    """Its port, once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=[folder, listener])
        process.start()
        port = listener.getsockname()[1]
    try:
        httpx.post(f"http://127.0.0.1:{port}/empty", timeout=180, trust_env=False).raise_for_status()
        yield port
    finally:
        process.terminate()
        process.join()
