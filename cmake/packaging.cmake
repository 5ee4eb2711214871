# `cmake --install` takes the program, its completion and its docs. The .deb adds the component `service`.
include(GNUInstallDirs)

install(TARGETS escrow)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/escrow)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/escrow RENAME copyright)
install(DIRECTORY monitoring DESTINATION ${CMAKE_INSTALL_DATADIR}/escrow PATTERN *_test.yml EXCLUDE)
set(completion ${PROJECT_BINARY_DIR}/escrow.bash)
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:escrow>\" completion bash OUTPUT_FILE \"${completion}\"
                              COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${completion} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME escrow)

install(FILES packaging/broker.conf DESTINATION /etc/escrow COMPONENT service EXCLUDE_FROM_ALL)
install(FILES packaging/escrow.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_PACKAGE_NAME escrow)
set(CPACK_PACKAGE_CONTACT "The Escrow maintainers <maintainers@escrow.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "broker for transactional messages that speaks RocketMQ's protocol")
set(CPACK_PACKAGE_DESCRIPTION "Escrow holds a message back until the sender's database transaction is
decided, then delivers it once or never. RocketMQ's clients connect unchanged.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, init-system-helpers")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/debian/)
include(CPack)
