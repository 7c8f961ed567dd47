"""OUT, on disk or in S3: what it holds, what is done and what is stale."""
