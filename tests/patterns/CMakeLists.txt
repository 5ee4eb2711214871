find_package(GTest QUIET)
if(TARGET GTest::gmock_main AND TARGET escrow_mysql AND TARGET escrow_redis)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(escrow_patterns_tests ${sources})
  set_target_properties(escrow_patterns_tests PROPERTIES UNITY_BUILD ${ESCROW_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(escrow_patterns_tests PRIVATE -O0)
  target_link_libraries(escrow_patterns_tests PRIVATE Escrow::sqlite Escrow::postgresql Escrow::mysql Escrow::redis
    GTest::gmock_main)
endif()
