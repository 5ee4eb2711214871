escrow_module(USES log PUBLIC absl::btree absl::flat_hash_map absl::flat_hash_set absl::function_ref)
