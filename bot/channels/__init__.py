"""Cards → chat. A channel touches the network, and nothing of the store."""
