if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE CLICKD_VERSION="${PROJECT_VERSION}")

# The compiler may not fuse a multiply and an add on its own: results must not depend on inlining.
set(host_options -Wall -Wextra -Wshadow -Wvla -ffp-contract=off -fno-math-errno)
if(CLICKD_WERROR)
  list(APPEND host_options -Werror)
endif()
if(CLICKD_SANITIZE)
  list(APPEND host_options -fsanitize=address,undefined -fno-sanitize-recover=all
       -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
if(CLICKD_ASSERTS OR CLICKD_SANITIZE)
  list(APPEND host_options -UNDEBUG)
endif()
if(CLICKD_FUZZ)
  list(APPEND host_options -fsanitize=fuzzer-no-link)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_options}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
add_link_options(LINKER:--as-needed)
