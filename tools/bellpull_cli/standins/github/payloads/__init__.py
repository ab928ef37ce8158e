"""The JSON of responses and webhooks, with every field that GitHub's OpenAPI description requires.

Some parts are cached and shared, so extend a payload by copying it.
"""
