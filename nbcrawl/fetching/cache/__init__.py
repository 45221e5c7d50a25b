"""Stored responses: where they are kept, and when one is reused."""
