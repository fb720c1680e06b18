# What `cmake --install` puts where. ops/package.sh makes its packages of the same tree.
include(GNUInstallDirs)

set(deploy ${PROJECT_SOURCE_DIR}/ops/deploy)
set(data ${CMAKE_INSTALL_DATADIR})

# The program finds the plug-in, and a tarball's libraries, by this path from its own folder.
set(private_libraries ../lib/clickd)

# An RPATH, unlike a RUNPATH, also serves what those libraries load in turn. The build has it too:
# CMake would otherwise keep room for it with empty entries, which mean the working folder.
target_link_options(clickd PRIVATE LINKER:--disable-new-dtags)
set_target_properties(clickd PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH $ORIGIN/${private_libraries}
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS clickd)

cmake_path(SET plugin_folder NORMALIZE ${CMAKE_INSTALL_BINDIR}/${private_libraries})
foreach(plugin clickd_cuda clickd_mpi)
  if(TARGET ${plugin})
    install(TARGETS ${plugin} DESTINATION ${plugin_folder})
  endif()
endforeach()

# It is written from the program's --help, which a cross build cannot run.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(
    OUTPUT clickd.1
    COMMAND ${deploy}/manual/write.sh $<TARGET_FILE:clickd> clickd.1
    DEPENDS clickd ${deploy}/manual/write.sh ${deploy}/manual/sections.man
    COMMENT "Writing the man page"
    VERBATIM)
  add_custom_target(clickd_manual ALL DEPENDS clickd.1)
  install(FILES ${PROJECT_BINARY_DIR}/clickd.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

install(FILES ${deploy}/completion/clickd.bash
        DESTINATION ${data}/bash-completion/completions RENAME clickd)
install(FILES ${deploy}/completion/clickd.zsh DESTINATION ${data}/zsh/site-functions RENAME _clickd)
install(FILES ${deploy}/completion/clickd.fish DESTINATION ${data}/fish/vendor_completions.d)

install(FILES ${deploy}/systemd/clickd.service DESTINATION lib/systemd/system)
install(FILES ${deploy}/systemd/clickd.sysusers DESTINATION lib/sysusers.d RENAME clickd.conf)
install(FILES ${deploy}/systemd/clickd.default DESTINATION ${data}/clickd)

install(DIRECTORY protos/clickd protos/inference DESTINATION ${data}/clickd/protos)
install(DIRECTORY ops/examples ${deploy}/kubernetes ${deploy}/monitoring DESTINATION ${data}/clickd
        PATTERN __pycache__ EXCLUDE)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
