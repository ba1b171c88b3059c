"""Questions about whole runs: series, histories, fates, censuses and sweeps."""
