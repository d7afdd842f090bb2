"""A Compose service as a request. Its values are those that Compose itself prints."""
