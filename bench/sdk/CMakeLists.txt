add_executable(escrow_sdk_load load.cc)
target_link_libraries(escrow_sdk_load PRIVATE Escrow::client)
set_target_properties(escrow_sdk_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
