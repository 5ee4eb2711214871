find_package(OpenSSL 3 REQUIRED)

escrow_module(UNITY USES base PRIVATE OpenSSL::SSL)
