"""SPARQL, for the subset that maps to a query: text, then patterns, then sets, then results."""

REPLY_TYPE = "application/vnd.query2box+json"  # asks `/sparql` for the reply that `/query` would give
