find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(http_plumbing REQUIRED IMPORTED_TARGET cpp-httplib prometheus-cpp-core openssl)

escrow_module(UNITY USES broker cluster wire web
  PRIVATE absl::strings nlohmann_json::nlohmann_json simdjson::simdjson PkgConfig::http_plumbing)
# An operator's requests are few, and the libraries' templates are slow to optimise.
target_compile_options(escrow_http PRIVATE $<$<CONFIG:Release>:-O1>)
