"""The stages of a job. The only package that imports Ray."""
