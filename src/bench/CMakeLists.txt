find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)

escrow_module(UNITY USES wire grpc_schema PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::nghttp2)
