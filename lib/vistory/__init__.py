"""Understand a large video collection: its classes, objects and scenes."""
