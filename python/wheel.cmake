# In a wheel the package's folder is the installation prefix, and holds oneTBB and fmt too.
install(TARGETS opdock_python LIBRARY DESTINATION .)
find_program(PATCHELF patchelf REQUIRED)

# Our binaries ask for a library by a private name, so a copy that a host framework has loaded is
# never taken for it. The library's own bytes stay as they are, as Intel's licence requires.
function(bundle_library target private_name)
  install(CODE "set(patchelf [[${PATCHELF}]])
    set(library [[$<TARGET_FILE:${target}>]])
    set(private_name ${private_name})")
  install(CODE [[
    set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
    file(GLOB binaries "${prefix}/bin/*" "${prefix}/lib/libopdock.so*" "${prefix}/_native*.so"
      "${prefix}/lib/libopdock_hosts.so" "${prefix}/lib/libopdock_onnxruntime.so")
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${patchelf}" --print-soname "${library}"
      OUTPUT_VARIABLE public_name OUTPUT_STRIP_TRAILING_WHITESPACE)
    execute_process(COMMAND_ERROR_IS_FATAL ANY
      COMMAND "${patchelf}" --replace-needed "${public_name}" "${private_name}" ${binaries})
    file(COPY_FILE "${library}" "${prefix}/lib/${private_name}")
  ]])
endfunction()

# The other arguments match the places where a wheel or a Debian package keeps the library's licence.
function(bundle_licences name)
  file(GLOB licences ${ARGN})
  install(FILES ${licences} DESTINATION "share/licenses/${name}")
endfunction()

bundle_library(TBB::tbb libopdock_tbb.so)
set(prefix "${TBB_DIR}/../../..")
bundle_licences(tbb "${prefix}/lib/python*/site-packages/tbb-*.dist-info/LICENSE.txt"
  "${prefix}/share/doc/tbb/licensing/*" "${prefix}/../share/doc/libtbb-dev/copyright")

get_target_property(fmt_type fmt::fmt TYPE)
if(fmt_type STREQUAL "SHARED_LIBRARY")
  bundle_library(fmt::fmt libopdock_fmt.so)
endif()
bundle_licences(fmt "${fmt_DIR}/../../../../share/doc/libfmt-dev/copyright")
