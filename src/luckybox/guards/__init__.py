"""What keeps a certificate honest over time: seals, tables already seen, and the watch on live rules."""
