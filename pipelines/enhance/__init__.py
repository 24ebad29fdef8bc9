"""Enhancers make renders look real. The labels stay those of the render, and the gate checks that they still fit."""
