# For FetchContent with `SOURCE_SUBDIR include`, for add_subdirectory, and, as installed by Meson, for
# find_package. There are two targets:
#
#   autokernel::autokernel   compiles the runtime once, into a static library
#   autokernel::header_only  compiles it in each file that includes profile.hpp
if(NOT TARGET autokernel::autokernel)
  add_library(autokernel::header_only INTERFACE IMPORTED GLOBAL)
  target_include_directories(autokernel::header_only INTERFACE "${CMAKE_CURRENT_LIST_DIR}")
  # CUDA may be enabled in only some of the project's folders.
  target_compile_features(autokernel::header_only INTERFACE
    cxx_std_17 $<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_17>)
  target_link_libraries(autokernel::header_only INTERFACE
    $<TARGET_NAME_IF_EXISTS:fmt::fmt> pthread ${CMAKE_DL_LIBS})

  # Without a fmt::fmt target, use the installed fmt. find_package would define that target, and clash
  # with one that the project adds later. Without any fmt, device.hpp still works.
  find_path(AUTOKERNEL_FMT_INCLUDE_DIR fmt/format.h)
  find_library(AUTOKERNEL_FMT_LIBRARY fmt)
  if(AUTOKERNEL_FMT_INCLUDE_DIR AND AUTOKERNEL_FMT_LIBRARY)
    target_include_directories(autokernel::header_only INTERFACE
      "$<$<NOT:$<TARGET_EXISTS:fmt::fmt>>:${AUTOKERNEL_FMT_INCLUDE_DIR}>")
    target_link_libraries(autokernel::header_only INTERFACE
      "$<$<NOT:$<TARGET_EXISTS:fmt::fmt>>:${AUTOKERNEL_FMT_LIBRARY}>")
  endif()

  add_library(autokernel::autokernel INTERFACE IMPORTED GLOBAL)
  target_link_libraries(autokernel::autokernel INTERFACE autokernel::header_only)
  # Some projects read this property in place of linking the target.
  target_include_directories(autokernel::autokernel INTERFACE "${CMAKE_CURRENT_LIST_DIR}")

  set(AUTOKERNEL_RUNTIME_OPTIONS -O2 CACHE STRING "Compiler options for autokernel's runtime")

  # Runs at the end of the top folder, once the project has chosen its languages and its fmt. If that
  # folder has no fmt or no compiler for the runtime, the target stays header-only.
  function(autokernel_add_runtime)
    if(NOT TARGET fmt::fmt AND NOT (AUTOKERNEL_FMT_INCLUDE_DIR AND AUTOKERNEL_FMT_LIBRARY))
      return()
    elseif(CMAKE_CXX_COMPILER_LOADED)
      set(language CXX)
    elseif(CMAKE_CUDA_COMPILER_LOADED)
      set(language CUDA)
    else()
      return()
    endif()

    get_target_property(folders autokernel::header_only INTERFACE_INCLUDE_DIRECTORIES)
    list(GET folders 0 headers)
    set(source "${headers}/autokernel/implementation.cpp")
    set_source_files_properties("${source}" PROPERTIES LANGUAGE ${language})
    add_library(autokernel_runtime STATIC EXCLUDE_FROM_ALL "${source}")
    # With its own fmt, it does not depend on how the project's fmt was built or which one is linked.
    # nvcc cannot compile every version of fmt that way.
    target_compile_definitions(autokernel_runtime PRIVATE
      AK_DETAIL_HOST_ONLY $<$<COMPILE_LANGUAGE:CXX>:FMT_HEADER_ONLY=1>)
    # One runtime serves every target, so the top folder's options and libraries are replaced, and its
    # switches undone.
    set(options ${AUTOKERNEL_RUNTIME_OPTIONS}
      -UAUTOKERNEL_DISABLE -UAUTOKERNEL_EMULATE -U_GLIBCXX_DEBUG -U_GLIBCXX_USE_CXX11_ABI)
    set_target_properties(autokernel_runtime PROPERTIES
      COMPILE_OPTIONS "${options}"
      LINK_LIBRARIES autokernel::header_only
      INTERFACE_LINK_LIBRARIES $<LINK_ONLY:autokernel::header_only>
      POSITION_INDEPENDENT_CODE ON
      ${language}_STANDARD 17
      ${language}_VISIBILITY_PRESET hidden)

    # An object library's files may be linked through $<TARGET_OBJECTS>, without its dependencies. A
    # static library has no link step, so it need not wait for the runtime.
    set(type $<TARGET_PROPERTY:TYPE>)
    target_compile_definitions(autokernel::autokernel INTERFACE
      $<$<NOT:$<STREQUAL:${type},OBJECT_LIBRARY>>:AK_DETAIL_LINKS_RUNTIME>)
    target_link_libraries(autokernel::autokernel INTERFACE
      $<$<NOT:$<STREQUAL:${type},STATIC_LIBRARY>>:autokernel_runtime>)
  endfunction()
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL autokernel_add_runtime)
endif()
