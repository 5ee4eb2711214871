find_package(GTest QUIET)
if(TARGET GTest::gmock_main AND TARGET escrow_mysql AND TARGET escrow_redis)
  add_executable(escrow_patterns_tests patterns_test.cc)
  target_compile_options(escrow_patterns_tests PRIVATE -O0)
  target_link_libraries(escrow_patterns_tests PRIVATE Escrow::sqlite Escrow::postgresql Escrow::mysql Escrow::redis
    GTest::gmock_main)
endif()
