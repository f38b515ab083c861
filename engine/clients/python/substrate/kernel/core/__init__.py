"""Addresses, the content of a conversation, and token counts."""
