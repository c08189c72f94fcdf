"""One model for all of a user's editors: `host` is its process, and `client` the `Model` in each.

Only token ids and rows pass between them. Prompts, searches, checks and trust stay with the client.
"""
