"""The Python API. Its public names are those of `query2box` itself."""
