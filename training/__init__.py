"""From files of facts to a model folder, and how good that model is."""
