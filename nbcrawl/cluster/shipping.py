"""Sending the user's callbacks and settings to other machines."""

import io
import sys
from typing import Any


def dumps(value: Any) -> bytes:
    """Pickle functions from a notebook by value, and a Redis cache as the way to reach it."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: Any) -> Any:
            backend = sys.modules.get("requests_cache.backends.redis")
            if backend is not None and isinstance(item, backend.RedisCache):
                address = _address(item.responses.connection.connection_pool)
                return _redis_cache, (item.responses.namespace, address)
            return super().reducer_override(item)

    file = io.BytesIO()
    Pickler(file).dump(value)
    return file.getvalue()


def _redis_cache(namespace: str, address: dict[str, Any]) -> Any:
    from redis import Redis
    from requests_cache.backends.redis import RedisCache

    return RedisCache(namespace, connection=Redis(**address))


def _address(pool: Any) -> dict[str, Any]:
    given = pool.connection_kwargs
    wanted = ("host", "port", "db", "username", "password")
    kept = {
        n: v for n, v in given.items() if n in wanted or (n.startswith("ssl_") and v is not None)
    }
    return kept | {
        "ssl": "SSL" in pool.connection_class.__name__,
        "unix_socket_path": given.get("path"),
    }
