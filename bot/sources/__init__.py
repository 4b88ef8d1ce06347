"""Other services' webhooks, checked and turned into events. Nothing here makes a request."""
