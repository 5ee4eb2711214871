find_package(OpenSSL 3 REQUIRED)
find_package(simdjson REQUIRED)

escrow_module(UNITY USES base PRIVATE OpenSSL::Crypto simdjson::simdjson)
