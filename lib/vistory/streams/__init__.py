"""Frames to embeddings, and embeddings to object, scene and generic features."""
