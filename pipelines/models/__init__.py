"""Segmentation models behind one way to train, store and predict."""
