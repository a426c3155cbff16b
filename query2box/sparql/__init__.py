"""SPARQL, for the subset that maps to a query: tokens, a tree, patterns, sets, and then results."""

REPLY_TYPE = "application/vnd.query2box+json"  # asks `/sparql` for the reply that `/query` would give
