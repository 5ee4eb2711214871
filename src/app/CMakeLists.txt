find_package(OpenSSL 3 REQUIRED)
find_package(yaml-cpp REQUIRED)

escrow_module(UNITY USES cluster etcd remoting grpc http PRIVATE absl::cleanup absl::strings OpenSSL::Crypto yaml-cpp)
