add_executable(barrier_bench barrier_bench.cc)
target_include_directories(barrier_bench PRIVATE ${PROJECT_SOURCE_DIR}/sdk/patterns)
target_link_libraries(barrier_bench PRIVATE Escrow::postgresql)
