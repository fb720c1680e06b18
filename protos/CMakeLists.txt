find_program(PROTOC protoc)
find_program(PROTOC_GEN_C protoc-gen-c)
find_path(GRPC_PROTO_DIR grpc/reflection/v1/reflection.proto PATH_SUFFIXES share/grpc-proto
          DOC "A copy of github.com/grpc/grpc-proto")
if(NOT PROTOC OR NOT PROTOC_GEN_C OR NOT GRPC_PROTO_DIR)
  message(FATAL_ERROR "One of protobuf-compiler, protobuf-c-compiler and grpc-proto is missing; "
                      "ops/setup.sh installs what clickd needs.")
endif()

set(own_contracts clickd/v1/admin.proto clickd/v1/predictor.proto inference/inference.proto)
set(standard_contracts
  grpc/health/v1/health.proto
  grpc/reflection/v1/reflection.proto
  grpc/reflection/v1alpha/reflection.proto)
set(served ${own_contracts} ${standard_contracts})
set(compiled ${served} outline.proto records.proto)

list(TRANSFORM own_contracts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE own_paths)
list(TRANSFORM standard_contracts PREPEND ${GRPC_PROTO_DIR}/ OUTPUT_VARIABLE standard_paths)
set(protoc ${PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} -I${GRPC_PROTO_DIR})

# Generated headers are included like our own: "protos/clickd/v1/predictor.pb-c.h".
set(generated_root ${PROJECT_BINARY_DIR}/generated)
set(generated ${generated_root}/protos)
file(MAKE_DIRECTORY ${generated})
list(TRANSFORM compiled REPLACE "(.+)\\.proto" "${generated}/\\1.pb-c.c" OUTPUT_VARIABLE sources)
list(TRANSFORM compiled REPLACE "(.+)\\.proto" "${generated}/\\1.pb-c.h" OUTPUT_VARIABLE headers)

add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND ${protoc} --plugin=protoc-gen-c=${PROTOC_GEN_C} --c_out=${generated} ${compiled}
  DEPENDS ${own_paths} ${standard_paths} outline.proto records.proto
  COMMENT "Generating C code for the wire contracts"
  VERBATIM)

# Source info carries the contracts' comments to `grpcurl describe`.
add_custom_command(
  OUTPUT ${generated}/descriptor_set.inc
  BYPRODUCTS ${generated}/descriptor_set.bin
  COMMAND ${protoc} --include_imports --include_source_info
          --descriptor_set_out=${generated}/descriptor_set.bin ${served}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${generated}/descriptor_set.bin
          -DOUTPUT=${generated}/descriptor_set.inc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${own_paths} ${standard_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding the wire contracts for reflection"
  VERBATIM)

add_custom_target(clickd_generated DEPENDS ${sources} ${headers} ${generated}/descriptor_set.inc)

add_library(clickd_protos STATIC descriptors.c message.c ${sources})
add_dependencies(clickd_protos clickd_generated)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -w)
target_include_directories(clickd_protos SYSTEM PUBLIC ${generated_root} PRIVATE ${generated})
target_link_libraries(clickd_protos PUBLIC clickd_base PkgConfig::PROTOBUF_C)
