# The CPU back end's files. The check of the Arm tiles builds them too, with another compiler.
function(clickd_add_cpu_files target options)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  target_sources(${target} PRIVATE ${ARGN})
  # Watching their scopes keeps the loops' registers in memory, and makes all tests four times slower.
  if(CLICKD_SANITIZE)
    list(APPEND options -fno-sanitize-address-use-after-scope)
  endif()
  # No fuzzer computes, and instrumenting the tiles takes minutes.
  if(CLICKD_FUZZ)
    list(APPEND options -fno-sanitize=all)
  endif()
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS ${options})
endfunction()

function(clickd_add_cpu_kernels target)
  # Comparisons may then become selects, which lets loops vectorise. No value changes.
  set(selects -fno-trapping-math)
  clickd_add_cpu_files(${target} "" cpu.c factors.c gemm.c map.c pack.c stream.c
    sets/tile_portable.c sets/tile_portable_int8.c)
  clickd_add_cpu_files(${target} ${selects} sets/loops_portable.c)

  # Only these files may use wider instructions; cpu.c asks the processor before it picks one.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx512 -mavx512f -mavx512bw -mavx512vl)
    clickd_add_cpu_files(${target} "-mavx2;-mfma;${selects}"
      sets/column_avx2.c sets/loops_avx2.c sets/tile_avx2.c sets/tile_avx2_int8.c)
    clickd_add_cpu_files(${target} "${avx512};${selects}" sets/loops_avx512.c sets/tile_avx512.c)
    clickd_add_cpu_files(${target} "${avx512};-mavx512vnni" sets/tile_avx512_int8.c)
    clickd_add_cpu_files(${target} "${avx512};-mavx512bf16" sets/tile_avx512_bf16.c)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    clickd_add_cpu_files(${target} "" sets/tile_neon.c)
    clickd_add_cpu_files(${target} -march=armv8.2-a+dotprod sets/tile_neon_int8.c)
  endif()
endfunction()
