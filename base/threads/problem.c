#include "base/threads/problem.h"

#include "base/log.h"

#include <string.h>

void problem_init(problem *p, const char *subject) {
    *p = (problem){.subject = subject};
    pthread_mutex_init(&p->lock, NULL);
}

void problem_destroy(problem *p) {
    pthread_mutex_destroy(&p->lock);
}

void problem_note(problem *p, const error *failure) {
    pthread_mutex_lock(&p->lock);
    if (failure && (!p->present || strcmp(p->cause.message, failure->message) != 0))
        log_warning("%s fails, and will be tried again: %s", p->subject, failure->message);
    else if (!failure && p->present)
        log_info("%s works again", p->subject);
    p->present = failure != NULL;
    if (failure)
        p->cause = *failure;
    pthread_mutex_unlock(&p->lock);
}

bool problem_describe(problem *p, error *out) {
    pthread_mutex_lock(&p->lock);
    bool present = p->present;
    if (present)
        error_set(out, p->cause.kind, "%s fails: %s", p->subject, p->cause.message);
    pthread_mutex_unlock(&p->lock);
    return present;
}
