"""Understand a large video collection: its classes, objects and scenes."""

__version__ = "0.1.0"
