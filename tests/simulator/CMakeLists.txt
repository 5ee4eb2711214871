# Part of every preset, since it runs both optimised and under the sanitizers, but built only when asked for.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(escrow_simulator EXCLUDE_FROM_ALL ${sources} ../support/sim_contents.cc ../support/sim_disk.cc)
target_include_directories(escrow_simulator PRIVATE ..)
target_link_libraries(escrow_simulator PRIVATE escrow_broker escrow_cluster)
set_target_properties(escrow_simulator PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} UNITY_BUILD ${ESCROW_UNITY} UNITY_BUILD_BATCH_SIZE 0)
# The time goes to the broker's code, so optimising this further would only lengthen the build.
target_compile_options(escrow_simulator PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(../support/sim_disk.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
