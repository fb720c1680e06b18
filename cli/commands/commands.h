/* The commands. main.c has checked their flags and the number of their operands. */
#pragma once

#include "cli/common/invocation.h"

typedef bool command_function(invocation *run, error *err);

command_function command_init, command_train, command_eval, command_predict, command_inspect;
command_function command_serve, command_feed, command_predict_remotely;
command_function command_status, command_save, command_load, command_rollback;
command_function command_pause, command_resume, command_forget;
command_function command_replay, command_export;
command_function command_selftest, command_demo, command_bench;
