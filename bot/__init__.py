"""Everything that touches the world: disk, network, processes and the clock."""
