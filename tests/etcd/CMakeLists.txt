# It needs a real etcd, so it is built only when tests/drills/etcd asks for it.
find_package(GTest QUIET)
if(NOT TARGET GTest::gmock)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(escrow_etcd_tests EXCLUDE_FROM_ALL ${sources})
target_include_directories(escrow_etcd_tests PRIVATE ..)
pkg_check_modules(etcd_test_plumbing REQUIRED IMPORTED_TARGET cpp-httplib)
target_link_libraries(escrow_etcd_tests PRIVATE escrow_etcd absl::strings GTest::gmock PkgConfig::etcd_test_plumbing)
set_target_properties(escrow_etcd_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# These tests only wait.
target_compile_options(escrow_etcd_tests PRIVATE -O0)
