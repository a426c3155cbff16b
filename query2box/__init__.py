"""Answer multi-hop questions over an incomplete knowledge graph."""
