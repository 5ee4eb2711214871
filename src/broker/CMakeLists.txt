escrow_module(USES store)
