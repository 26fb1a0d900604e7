# opdock_add_plugin(name SCHEMA file [SOURCES file...])
#
# Makes the module library `name`, which is an ordinary target. Each C++ or CUDA source is compiled
# through a generated unit of its own, in <name>.glue/ of the current build folder.

cmake_policy(VERSION 3.25)

# Sets `result` to one list of recipe.json.
function(_opdock_recipe result key)
  get_property(share GLOBAL PROPERTY OPDOCK_SHARE_FOLDER)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${share}/recipe.json")
  file(READ "${share}/recipe.json" recipe)
  string(JSON count LENGTH "${recipe}" ${key})
  math(EXPR last "${count} - 1")
  set(words "")
  foreach(index RANGE ${last})
    string(JSON word GET "${recipe}" ${key} ${index})
    list(APPEND words "${word}")
  endforeach()
  set(${result} "${words}" PARENT_SCOPE)
endfunction()

function(_opdock_apply_recipe target)
  _opdock_recipe(optimise optimise)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    _opdock_recipe(inlining optimise_with_clang)
    list(JOIN inlining " " inlining)
    list(APPEND optimise "SHELL:${inlining}")
  endif()
  _opdock_recipe(compile compile)
  _opdock_recipe(link link)
  # A sanitizer's runtime is in the program that loads the plugin.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    _opdock_recipe(strict link_unless_sanitized)
    list(APPEND link ${strict})
  endif()
  get_property(share GLOBAL PROPERTY OPDOCK_SHARE_FOLDER)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:$<$<NOT:$<CONFIG:Debug>>:${optimise}>;${compile}>")
  target_link_options(${target} PRIVATE
    ${link} "SHELL:-Xlinker \"--version-script=${share}/plugin.map\"")
  # Not target_link_libraries, which would bind the author to its keyword form.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES opdock::sdk)
endfunction()

# Sets `result` to the target's -I and -D flags, for a command with COMMAND_EXPAND_LISTS.
function(_opdock_preprocessor_flags result target)
  set(folders "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,EXCLUDE,^(/usr/include)?$>")
  set(definitions "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,EXCLUDE,^$>")
  set(${result}
    "$<$<BOOL:${folders}>:-I$<JOIN:${folders},$<SEMICOLON>-I>>"
    "$<$<NOT:$<STREQUAL:${definitions},>>:-D$<JOIN:${definitions},$<SEMICOLON>-D>>"
    PARENT_SCOPE)
endfunction()

function(_opdock_add_cpp_unit target folder unit source)
  _opdock_preprocessor_flags(flags ${target})
  cmake_path(GET source FILENAME shown)
  set(stem "${folder}/${unit}")
  add_custom_command(OUTPUT "${stem}.gpu.stamp" BYPRODUCTS "${stem}.gpu.inc"
    COMMAND opdock::glue gpu "${folder}" ${unit} "${source}" "${CMAKE_CXX_COMPILER}" "${flags}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stem}.gpu.stamp"
    DEPENDS opdock::glue "${stem}.gpu.in" DEPFILE "${stem}.gpu.d"
    COMMENT "Preparing the GPU text of ${shown}" COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${stem}.cpp")
endfunction()

function(_opdock_add_cuda_unit target folder unit source)
  _opdock_preprocessor_flags(flags ${target})
  separate_arguments(cuda_flags UNIX_COMMAND "$ENV{CUDAFLAGS} ${CMAKE_CUDA_FLAGS}")
  set(host_compiler "${CMAKE_CXX_COMPILER}")
  if(CMAKE_CUDA_HOST_COMPILER)
    set(host_compiler "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  set(architectures "$ENV{CUDAARCHS}")
  if(CMAKE_CUDA_ARCHITECTURES)
    set(architectures ${CMAKE_CUDA_ARCHITECTURES})
  endif()
  cmake_path(GET source FILENAME shown)
  set(stem "${folder}/${unit}")
  add_custom_command(OUTPUT "${stem}.o"
    COMMAND opdock::glue nvcc "${folder}" ${unit} "${source}" "${CUDAToolkit_NVCC_EXECUTABLE}"
      ${architectures} -- -ccbin "${host_compiler}" ${cuda_flags} "${flags}"
    DEPENDS "${stem}.cu" DEPFILE "${stem}.o.d"
    COMMENT "Building CUDA source ${shown}" COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${stem}.o")
endfunction()

function(opdock_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SCHEMA" "SOURCES")
  if(NOT arg_SCHEMA OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Expected opdock_add_plugin(${name} SCHEMA file [SOURCES file...])")
  endif()
  cmake_path(ABSOLUTE_PATH arg_SCHEMA NORMALIZE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.glue")

  add_library(${name} MODULE "${folder}/plugin-table.cpp")
  _opdock_apply_recipe(${name})
  target_link_options(${name} PRIVATE "@${folder}/plugin-link.rsp")
  set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS "${folder}/plugin-link.rsp")

  if(NOT DEFINED OPDOCK_CUDA)
    set(OPDOCK_CUDA "$ENV{OPDOCK_CUDA}")
  endif()
  set(nvcc no-nvcc)
  if("${arg_SOURCES}" MATCHES "\\.cu(;|$)" AND (OPDOCK_CUDA OR OPDOCK_CUDA STREQUAL ""))
    find_package(CUDAToolkit QUIET)
    if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
      set(nvcc nvcc)
      set_property(TARGET ${name} APPEND PROPERTY LINK_LIBRARIES CUDA::cudart_static)
    endif()
  endif()

  set(units "")
  set(sources "")
  set(units_and_sources "")
  set(gpu_outputs "")
  set(generated "${folder}/plugin-table.cpp" "${folder}/plugin-link.rsp")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    if(source IN_LIST sources)
      continue()
    elseif(NOT source MATCHES "\\.(h|hh|hpp|hxx|cuh|cc|cpp|cxx|cu)$")
      target_sources(${name} PRIVATE "${source}")
      continue()
    endif()
    cmake_path(GET source FILENAME unit)
    string(MAKE_C_IDENTIFIER "${unit}" unit)
    while(unit IN_LIST units)
      string(APPEND unit _)
    endwhile()
    list(APPEND units ${unit})
    list(APPEND sources "${source}")
    list(APPEND units_and_sources ${unit} "${source}")

    if(NOT source MATCHES "\\.cu$")
      list(APPEND generated "${folder}/${unit}.cpp" "${folder}/${unit}.gpu.in")
      list(APPEND gpu_outputs "${folder}/${unit}.gpu.stamp")
      _opdock_add_cpp_unit(${name} "${folder}" ${unit} "${source}")
    elseif(nvcc STREQUAL "nvcc")
      list(APPEND generated "${folder}/${unit}.cu")
      list(APPEND gpu_outputs "${folder}/${unit}.o")
      _opdock_add_cuda_unit(${name} "${folder}" ${unit} "${source}")
    else()
      message(WARNING "${name}: the CUDA kernels of ${source} are left out, "
        "because there is no nvcc or OPDOCK_CUDA is off")
    endif()
  endforeach()

  # Each stage is a target of its own. Only so does Make read the depfiles in time, and rebuild no
  # more units than have changed.
  add_custom_command(OUTPUT "${folder}/plugin-table.stamp" BYPRODUCTS ${generated}
    COMMAND opdock::glue generate "${folder}" "${arg_SCHEMA}" ${nvcc} ${units_and_sources}
    COMMAND "${CMAKE_COMMAND}" -E touch "${folder}/plugin-table.stamp"
    DEPENDS opdock::glue "${arg_SCHEMA}" ${sources} DEPFILE "${folder}/plugin-table.d"
    COMMENT "Generating the glue of ${name}" VERBATIM)
  add_custom_target(${name}_opdock_glue DEPENDS "${folder}/plugin-table.stamp")
  add_custom_target(${name}_opdock_gpu DEPENDS ${gpu_outputs})
  add_dependencies(${name}_opdock_gpu ${name}_opdock_glue)
  add_dependencies(${name} ${name}_opdock_gpu)
endfunction()
