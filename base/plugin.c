#include "base/plugin.h"

#include "base/memory.h"

#include <libgen.h>
#include <unistd.h>

/* From the program's folder: where a build leaves one, and where cmake/install.cmake puts it. */
static const char *const places[] = {"", "../lib/clickd/"};

bool plugin_find(const char *name, path_buffer *path, error *err) {
    path_buffer program = {""};
    if (readlink("/proc/self/exe", program.text, sizeof program.text - 1) < 0)
        return fail_errno(err, "cannot find the program's own folder");
    const char *folder = dirname(program.text);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (!path_format(path, err, "%s/%s%s", folder, places[i], name))
            return false;
        if (path_exists(path->text))
            return true;
    }
    return fail(err, ERROR_NOT_FOUND, "this build has no %s", name);
}
