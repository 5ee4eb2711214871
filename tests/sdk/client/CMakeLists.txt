find_package(GTest CONFIG QUIET)
if(NOT TARGET GTest::gmock_main)
  return()
endif()
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET zlib liblz4 libzstd)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(escrow_client_tests ${sources})
target_link_libraries(escrow_client_tests PRIVATE Escrow::client escrow_wire GTest::gmock_main PkgConfig::codecs)
# They wait for brokers, so optimising them would only lengthen the build.
target_compile_options(escrow_client_tests PRIVATE -O0)
set_target_properties(escrow_client_tests PROPERTIES UNITY_BUILD ${ESCROW_UNITY} UNITY_BUILD_BATCH_SIZE 0
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
