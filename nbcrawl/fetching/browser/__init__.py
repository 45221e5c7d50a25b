"""Running a page's scripts in Chromium."""
