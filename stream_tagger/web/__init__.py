"""The web gateway: HTTP and WebSocket routes in front of the tagger, and its page."""
