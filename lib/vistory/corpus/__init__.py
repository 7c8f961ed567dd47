"""What the user brings: videos, labels and splits."""
