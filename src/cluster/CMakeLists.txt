find_package(OpenSSL 3 REQUIRED)

escrow_module(UNITY USES store net PRIVATE OpenSSL::Crypto)
