find_package(OpenSSL 3 REQUIRED)
find_package(yaml-cpp REQUIRED)

escrow_module(UNITY USES remoting grpc http PRIVATE OpenSSL::Crypto yaml-cpp)
