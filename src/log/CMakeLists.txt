escrow_module(UNITY USES base)
