escrow_module(UNITY USES store)

# The grammar is slow to compile, and seldom changes.
file(GLOB sql92 sql92/*.cc)
set_source_files_properties(${sql92} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
