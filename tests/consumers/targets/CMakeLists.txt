# Many targets that share one runtime. check_package adds this folder to the project that
# docs/installing.md shows, and runs the programs.
link_libraries(autokernel::autokernel)

add_executable(emulated ../app.cpp)
target_compile_definitions(emulated PRIVATE AUTOKERNEL_EMULATE)

# The programs below never name a session, and only the library includes profile.hpp.
foreach(kind STATIC SHARED)
  add_library(kernels_${kind} ${kind} kernels.cpp)
  target_compile_definitions(kernels_${kind} PRIVATE AUTOKERNEL_EMULATE)
  add_executable(from_${kind} main.cpp)
  set_target_properties(from_${kind} PROPERTIES LINK_LIBRARIES kernels_${kind})
endforeach()

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/own.cpp "#define AUTOKERNEL_IMPLEMENTATION\n#include <autokernel/profile.hpp>\n")
add_executable(own_implementation main.cpp kernels.cpp ${CMAKE_CURRENT_BINARY_DIR}/own.cpp)
target_compile_definitions(own_implementation PRIVATE AUTOKERNEL_SEPARATE AUTOKERNEL_EMULATE)

add_executable(disabled main.cpp kernels.cpp)
target_compile_definitions(disabled PRIVATE AUTOKERNEL_DISABLE AUTOKERNEL_EMULATE)

# These must compile a runtime of their own.
add_library(objects OBJECT own_runtime.cpp)
foreach(name header_only old_abi debug_containers)
  add_executable(${name} own_runtime.cpp)
endforeach()
set_target_properties(header_only PROPERTIES LINK_LIBRARIES autokernel::header_only)
target_compile_definitions(old_abi PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
target_compile_definitions(debug_containers PRIVATE _GLIBCXX_DEBUG)
