find_package(simdjson REQUIRED)

escrow_module(USES base PRIVATE simdjson::simdjson)
