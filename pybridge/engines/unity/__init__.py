"""The Unity engine: a Perception player or editor that serves requests."""
