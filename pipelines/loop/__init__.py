"""The closed loop: recipes, the run folder, shards and rounds. `run.run` is its entry."""
