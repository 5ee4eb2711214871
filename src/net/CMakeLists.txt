escrow_module(USES base)
