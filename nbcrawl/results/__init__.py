"""From rows to frames and files. pandas and pyarrow are imported when first needed."""
