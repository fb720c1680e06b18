#include "cli/readers/binary/pyarrow_child.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Lets the child decode a batch while the last is learned. */
enum { PIPE_SIZE = 1 << 20 };

#define LARGEST_PIECE ((uint64_t)1 << 32)
#define PYTHON_PATH "PYTHONPATH="

static const unsigned char script[] = {
#include "cli/readers/binary/parquet_to_text.py.inc"
    0};

static const char *python(void) {
    const char *chosen = getenv("CLICKD_PYTHON");
    return chosen && chosen[0] ? chosen : "python3";
}

static bool refuse_without_pyarrow(const char *cause, error *err) {
    return fail(err, ERROR_FAILED,
                "reading Parquet needs Python with pyarrow, but %s: %.100s (run `python3 -m venv "
                "~/arrow && ~/arrow/bin/pip install pyarrow && export "
                "CLICKD_PYTHON=~/arrow/bin/python`; or convert the file with `duckdb -c \"COPY "
                "(FROM 'in.parquet') TO 'out.json'\"`)",
                python(), cause);
}

static bool is_current_folder(const char *path) {
    struct stat here, there;
    return stat(".", &here) == 0 && stat(path, &there) == 0 && here.st_dev == there.st_dev &&
           here.st_ino == there.st_ino;
}

/* An empty entry, which `PYTHONPATH=$PYTHONPATH:lib` leaves, stands for the current folder too. */
static char *path_without_current_folder(const char *variable, arena *memory, error *err) {
    char *kept = arena_allocate(memory, strlen(variable) + 1, 1, err);
    char *rest = kept ? arena_format(memory, err, "%s", variable + strlen(PYTHON_PATH)) : NULL;
    if (!rest)
        return NULL;
    char *first = stpcpy(kept, PYTHON_PATH), *end = first;
    for (const char *entry; (entry = strsep(&rest, ":"));)
        if (entry[0] && !is_current_folder(entry))
            end = stpcpy(stpcpy(end, end > first ? ":" : ""), entry);
    return kept;
}

/* This process's environment, changed so that Python does not import from the current folder, which
 * may be anyone's data. The script cannot see to that: some imports come before its first line. */
static char **python_environment(arena *memory, error *err) {
    static char safe_path[] = "PYTHONSAFEPATH=1";
    size_t count = 0;
    while (environ[count])
        count++;
    char **variables = arena_allocate(memory, count + 2, sizeof *variables, err);
    if (!variables)
        return NULL;
    variables[0] = safe_path;
    for (size_t i = 0; i < count; i++) {
        bool is_path = span_starts_with(span_of(environ[i]), span_of(PYTHON_PATH));
        variables[i + 1] =
            is_path ? path_without_current_folder(environ[i], memory, err) : environ[i];
        if (!variables[i + 1])
            return NULL;
    }
    return variables;
}

/* Returns an errno. */
static int spawn(pid_t *pid, const char **words, char **variables, int input, int output) {
    posix_spawn_file_actions_t actions;
    int code = posix_spawn_file_actions_init(&actions);
    if (code != 0)
        return code;
    code = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (code == 0)
        code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (code == 0)
        code = posix_spawnp(pid, words[0], &actions, NULL, (char *const *)words, variables);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static bool start(pyarrow_child *child, const char **words, char **variables, int file,
                  error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, "cannot make a pipe");
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
    child->output = fdopen(ends[0], "r");
    int code = child->output ? spawn(&child->pid, words, variables, file, ends[1]) : 0;
    close(ends[1]);
    if (child->output)
        return code == 0 || refuse_without_pyarrow(strerror(code), err);
    close(ends[0]);
    return fail(err, ERROR_FAILED, "out of memory for a pipe");
}

bool pyarrow_start(pyarrow_child *child, int file, const wanted_columns *wanted, error *err) {
    const char *fixed[] = {python(), "-c", (const char *)script};
    size_t count = wanted ? wanted->count : 0;
    arena memory = {0};
    const char **words = arena_allocate(&memory, COUNT_OF(fixed) + count + 1, sizeof *words, err);
    char **variables = words ? python_environment(&memory, err) : NULL;
    for (size_t i = 0; variables && i < COUNT_OF(fixed) + count; i++)
        words[i] = i < COUNT_OF(fixed) ? fixed[i] : wanted->items[i - COUNT_OF(fixed)].name.data;
    bool ok = variables && start(child, words, variables, file, err);
    arena_free(&memory);
    return ok;
}

void pyarrow_stop(pyarrow_child *child) {
    if (child->output)
        fclose(child->output);
    if (child->pid <= 0)
        return;
    kill(child->pid, SIGKILL);
    while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static bool read_exactly(pyarrow_child *child, char *bytes, size_t size) {
    for (;;) {
        size_t got = fread(bytes, 1, size, child->output);
        if (got == size || feof(child->output) || errno != EINTR)
            return got == size;
        clearerr(child->output);
        bytes += got;
        size -= got;
    }
}

static bool refuse_silence(error *err) {
    return fail(err, ERROR_FAILED,
                "%s stopped reading the Parquet file without saying why (check that it runs, "
                "prints nothing as it starts, and has enough memory)",
                python());
}

bool pyarrow_read_piece(pyarrow_child *child, arena *memory, span *piece, error *err) {
    uint64_t size;
    if (!read_exactly(child, (char *)&size, sizeof size) || size >= LARGEST_PIECE)
        return refuse_silence(err);
    char *bytes = arena_allocate(memory, size + 1, 1, err);
    *piece = (span){bytes, size};
    return bytes && (read_exactly(child, bytes, size) || refuse_silence(err));
}

bool pyarrow_read_message(pyarrow_child *child, arena *memory, span *message, error *err) {
    if (!pyarrow_read_piece(child, memory, message, err))
        return false;
    if (message->data[0] == 'M')
        return refuse_without_pyarrow(message->data + 1, err);
    return message->data[0] != 'E' ||
           fail(err, ERROR_INVALID, "pyarrow cannot read it: %.400s (copy or write the file again)",
                message->data + 1);
}
