/* Preloaded into a server, makes every folder named "slow" a mount that a test can hang.
 *
 * A call on a file in such a folder stops at the gate $HOME/gates/CALL for as long as the test has
 * that file locked, and appends a byte to it to say that it has come. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void pass(const char *call, const char *path) {
    if (!strstr(path, "/slow/")) return;
    int saved = errno;
    char name[4096];
    snprintf(name, sizeof name, "%s/gates/%s", getenv("HOME"), call);
    int gate = syscall(SYS_openat, AT_FDCWD, name, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (gate >= 0) {
        syscall(SYS_write, gate, ".", 1);
        flock(gate, LOCK_SH);
        close(gate);
    }
    errno = saved;
}

static void pass_with(const char *call, int fd) {
    int saved = errno;
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0) pass(call, path);
    errno = saved;
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    pass("open", path);
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *found) {
    const char *volatile given = path; /* Rust probes for this call with a null path. */
    if (given) pass("stat", given);
    return syscall(SYS_statx, folder, path, flags, mask, found);
}

int fsync(int fd) {
    pass_with("fsync", fd);
    return syscall(SYS_fsync, fd);
}

ssize_t write(int fd, const void *bytes, size_t count) {
    pass_with("write", fd);
    ssize_t written = syscall(SYS_write, fd, bytes, count);
    pass_with("written", fd);
    return written;
}
