"""Queries, the graph, boxes, the index, the model folder, and the engine that joins them."""
