"""Typed read models: what people are shown of the stored records. Nothing here writes."""
