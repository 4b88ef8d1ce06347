"""HTTP: routes and pages. It reads the store, and hands inputs to the service."""
