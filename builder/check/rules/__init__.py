"""The rules. Each yields findings, and yields none where it does not apply."""
