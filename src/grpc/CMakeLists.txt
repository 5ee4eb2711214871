find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)

escrow_module(UNITY USES protocol net wire grpc_schema PRIVATE OpenSSL::Crypto PkgConfig::nghttp2)
set_target_properties(escrow_grpc PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
