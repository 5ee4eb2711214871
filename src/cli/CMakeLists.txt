find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

escrow_module(UNITY USES app bench cluster PRIVATE absl::strings CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::httplib)

# The JSON library is compiled once for all commands, and CLI11, which is slower still, beside them.
set_target_properties(escrow_cli PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(parser.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# These commands wait for the network or the disk, so further optimisation would only lengthen the build.
target_compile_options(escrow_cli PRIVATE $<$<CONFIG:Release>:-O1>)

add_executable(escrow main.cc)
target_link_libraries(escrow PRIVATE escrow_cli)
set_target_properties(escrow PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT ESCROW_SANITIZE AND NOT ESCROW_SANITIZE_THREADS)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(escrow PRIVATE PkgConfig::jemalloc)
endif()
