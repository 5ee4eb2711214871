find_package(GTest REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET zlib liblz4 libzstd libnghttp2)

set(libraries)
foreach(folder base wire log store broker net cluster remoting grpc http bench app)
  if(TARGET escrow_${folder})
    list(APPEND libraries escrow_${folder})
  endif()
endforeach()

file(GLOB sources CONFIGURE_DEPENDS support/*.cc)
add_library(escrow_test_support STATIC ${sources})
target_include_directories(escrow_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# The tests of compressed bodies make their input with the codecs' own compressors.
target_link_libraries(escrow_test_support PUBLIC ${libraries} GTest::gmock PkgConfig::codecs OpenSSL::SSL)
target_precompile_headers(escrow_test_support PRIVATE <gmock/gmock.h> <gtest/gtest.h> <fmt/core.h> <algorithm> <chrono>)
set_target_properties(escrow_test_support PROPERTIES UNITY_BUILD ${ESCROW_UNITY})
# Lets ccache see which precompiled header a file uses.
target_compile_options(escrow_test_support PUBLIC -fpch-preprocess)

# Only for the files that need it, since a path among the flags would make every clone compile every test anew.
set_source_files_properties(unit/settings_test.cc scenario/format_test.cc
                            PROPERTIES COMPILE_DEFINITIONS ESCROW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

set_source_files_properties(support/sim_disk.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

foreach(kind unit scenario)
  file(GLOB sources CONFIGURE_DEPENDS ${kind}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/scenario/grpc_[^/]*$")
  if(sources)
    add_executable(escrow_${kind}_tests ${sources})
    target_link_libraries(escrow_${kind}_tests PRIVATE escrow_test_support GTest::gmock_main)
    target_precompile_headers(escrow_${kind}_tests REUSE_FROM escrow_test_support)
    set_target_properties(escrow_${kind}_tests PROPERTIES UNITY_BUILD ${ESCROW_UNITY} UNITY_BUILD_BATCH_SIZE 9)
    add_test(NAME ${kind} COMMAND escrow_${kind}_tests --gtest_brief=1)
    set_tests_properties(${kind} PROPERTIES TIMEOUT 600)
  endif()
endforeach()

# The gRPC scenarios, compiled as one file, since the schema's header is slow to compile.
file(GLOB sources CONFIGURE_DEPENDS scenario/grpc_*.cc)
add_library(escrow_grpc_scenarios OBJECT ${sources})
target_link_libraries(escrow_grpc_scenarios PRIVATE escrow_test_support)
target_precompile_headers(escrow_grpc_scenarios REUSE_FROM escrow_test_support)
set_target_properties(escrow_grpc_scenarios PROPERTIES UNITY_BUILD ${ESCROW_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(escrow_scenario_tests PRIVATE escrow_grpc_scenarios)

# The fuzz targets, compiled as one file, for unit/fuzz_test.cc to replay.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cc)
add_library(escrow_fuzz_targets OBJECT ${sources})
target_link_libraries(escrow_fuzz_targets PRIVATE escrow_test_support)
set_target_properties(escrow_fuzz_targets PROPERTIES UNITY_BUILD ${ESCROW_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(escrow_unit_tests PRIVATE escrow_fuzz_targets)

# Only the `fuzz` preset links the driver. This gives the linter its flags.
add_library(escrow_fuzz_driver OBJECT EXCLUDE_FROM_ALL fuzz/driver/libfuzzer.cc)
target_link_libraries(escrow_fuzz_driver PRIVATE escrow_test_support)
