find_package(Protobuf REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(outputs ${generated}/grpc_schema/messaging.pb.cc ${generated}/grpc_schema/messaging.pb.h)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${outputs}
  COMMAND protobuf::protoc --cpp_out=${generated} -I ${PROJECT_SOURCE_DIR}/src grpc_schema/messaging.proto
  DEPENDS messaging.proto)
# clang-tidy needs the header, and nothing else built.
add_custom_target(escrow_grpc_header DEPENDS ${outputs})

escrow_module(USES base PUBLIC protobuf::libprotobuf-lite)
add_dependencies(escrow_grpc_schema escrow_grpc_header)
target_sources(escrow_grpc_schema PRIVATE ${outputs})
target_include_directories(escrow_grpc_schema SYSTEM PUBLIC ${generated})
