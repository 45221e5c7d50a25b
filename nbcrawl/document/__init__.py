"""Reading one page. Nothing here needs a crawler or a network."""
