"""A seekable file in, upright frames at known times out."""
