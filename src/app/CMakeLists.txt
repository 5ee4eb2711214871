find_package(CLI11 REQUIRED)

escrow_module(USES remoting http bench)

add_executable(escrow main.cc)
target_link_libraries(escrow PRIVATE escrow_app CLI11::CLI11)
set_target_properties(escrow PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT ESCROW_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(escrow PRIVATE PkgConfig::jemalloc)
endif()
