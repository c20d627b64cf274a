"""The four steps of a scan: score, discover, assign and summarise."""
