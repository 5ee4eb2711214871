find_package(nlohmann_json REQUIRED)
pkg_check_modules(etcd_plumbing REQUIRED IMPORTED_TARGET cpp-httplib openssl)

escrow_module(UNITY USES cluster PRIVATE absl::strings nlohmann_json::nlohmann_json PkgConfig::etcd_plumbing)
# The time goes to waiting for etcd, and the libraries' templates are slow to optimise.
target_compile_options(escrow_etcd PRIVATE $<$<CONFIG:Release>:-O1>)
