#include "daemon/serving/findings.h"

#include "base/log.h"

#include <stdio.h>

void findings_init(findings *all) {
    *all = (findings){0};
    pthread_mutex_init(&all->lock, NULL);
}

void findings_destroy(findings *all) {
    pthread_mutex_destroy(&all->lock);
}

void findings_count(findings *all, const error *cause, const char *advice) {
    log_warning("%s; %s", cause->message, advice);
    atomic_fetch_add(&all->found, 1);
}

static damaged_file *find(findings *all, const char *path) {
    for (size_t i = 0; i < all->count; i++)
        if (strcmp(all->items[i].path.text, path) == 0)
            return &all->items[i];
    return NULL;
}

static error advised(const error *cause, const char *advice) {
    error problem = *cause;
    error_append(&problem, "; %s", advice);
    return problem;
}

void findings_add(findings *all, const char *path, const error *cause, const char *advice) {
    pthread_mutex_lock(&all->lock);
    if (!find(all, path) && all->count < MOST_FINDINGS) {
        damaged_file *f = &all->items[all->count++];
        *f = (damaged_file){.cause = *cause, .problem = advised(cause, advice)};
        snprintf(f->path.text, sizeof f->path.text, "%s", path);
        findings_count(all, cause, advice);
    }
    pthread_mutex_unlock(&all->lock);
}

void findings_advise(findings *all, const char *path, const char *advice) {
    pthread_mutex_lock(&all->lock);
    damaged_file *f = find(all, path);
    if (f) {
        error problem = advised(&f->cause, advice);
        if (strcmp(problem.message, f->problem.message) != 0)
            log_warning("%s", problem.message);
        f->problem = problem;
    }
    pthread_mutex_unlock(&all->lock);
}

bool findings_have(findings *all, const char *path) {
    pthread_mutex_lock(&all->lock);
    bool is_listed = find(all, path) != NULL;
    pthread_mutex_unlock(&all->lock);
    return is_listed;
}

void findings_drop(findings *all, const char *path) {
    pthread_mutex_lock(&all->lock);
    damaged_file *f = find(all, path);
    if (f)
        *f = all->items[--all->count];
    pthread_mutex_unlock(&all->lock);
}

static bool is_among(const damaged_file *f, const path_buffer *paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(f->path.text, paths[i].text) == 0)
            return true;
    return false;
}

void findings_keep(findings *all, const path_buffer *paths, size_t count) {
    pthread_mutex_lock(&all->lock);
    for (size_t i = all->count; i-- > 0;)
        if (!is_among(&all->items[i], paths, count))
            all->items[i] = all->items[--all->count];
    pthread_mutex_unlock(&all->lock);
}

size_t findings_describe(findings *all, error *problems) {
    pthread_mutex_lock(&all->lock);
    size_t count = all->count;
    for (size_t i = 0; i < count; i++)
        problems[i] = all->items[i].problem;
    pthread_mutex_unlock(&all->lock);
    return count;
}
