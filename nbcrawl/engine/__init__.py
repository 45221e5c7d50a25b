"""The crawl itself: which URL comes next, when, and what becomes of it."""
