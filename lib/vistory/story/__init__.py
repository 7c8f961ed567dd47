"""The visual story (Goyal and Leordeanu): a subject, verb and object for each video."""
