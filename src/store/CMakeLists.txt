escrow_module(UNITY USES log PUBLIC absl::btree absl::flat_hash_map absl::flat_hash_set absl::function_ref)
