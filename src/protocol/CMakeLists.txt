escrow_module(UNITY USES broker PRIVATE absl::strings)
