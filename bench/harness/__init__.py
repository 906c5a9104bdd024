"""What the benchmarks share: an MCP client and server that cost almost nothing, the peers, a scratch home."""
