/* Preloaded into a server by the benchmark, to stand for a slow disk and for a hung mount.
 *
 * Each fsync takes a second. So does each look at, move into or write under a folder named
 * "hung-mount". A delay creates the file that SLOW_DISK_MARK names, to prove that it happened.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static char mark[PATH_MAX];

/* Read early, because a child of the server changes its environment before its exec. */
__attribute__((constructor)) static void find_mark(void) {
    const char *path = getenv("SLOW_DISK_MARK");
    snprintf(mark, sizeof mark, "%s", path ? path : "");
}

static void delay(void) {
    close(creat(mark, 0600));
    sleep(1);
}

/* The kernel takes a null path, and Rust's library gives it one to see if statx exists. */
static void touch_path(const char *volatile path) {
    if (path && strstr(path, "/hung-mount")) delay();
}

static void touch_descriptor(int fd) {
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0) touch_path(path);
}

int fsync(int fd) {
    delay();
    return REAL(fsync)(fd);
}

int fdatasync(int fd) {
    delay();
    return REAL(fdatasync)(fd);
}

int chdir(const char *path) {
    touch_path(path);
    return REAL(chdir)(path);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *found) {
    touch_path(path);
    return REAL(statx)(folder, path, flags, mask, found);
}

ssize_t write(int fd, const void *bytes, size_t count) {
    touch_descriptor(fd);
    return REAL(write)(fd, bytes, count);
}
