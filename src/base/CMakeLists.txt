pkg_check_modules(plumbing REQUIRED IMPORTED_TARGET libisal libxxhash zlib liblz4 libzstd)

escrow_module(UNITY PUBLIC fmt::fmt Threads::Threads PRIVATE PkgConfig::plumbing spdlog::spdlog)
