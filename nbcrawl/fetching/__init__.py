"""Getting responses: from the network, the cache or a browser."""
