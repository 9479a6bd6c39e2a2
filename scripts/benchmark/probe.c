/* The timing-sensitive half of the benchmark, which compiles and runs it.
 *
 *   guest CONTROL         the program inside a session: echoes keys, floods on SIGUSR1
 *   ping COUNT MILLIS     types on stdin (a PTY master); prints each round trip in ns
 *   worst                 types until SIGTERM; prints the longest round trip in ns
 *   drain MARKER FIRST    reads stdin up to MARKER; prints the time and the lines seen
 *   sink                  reads stdin and throws it away
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

/* Every workload line starts with '#' and DIGITS digits, stamped as it is written. */
enum { DIGITS = 7, SERIALS = 10000000, LINES_PER_WRITE = 128, KEY_GAP_US = 2000 };

/* Shared with class Control in session.py. */
struct control {
    uint64_t pid, ready_ns, cols, rows, run, max_bytes, max_ns, start_ns, end_ns, bytes, lines;
    char workload[512];
};

static volatile sig_atomic_t go, interrupted;

static void on_signal(int sig) { *(sig == SIGINT ? &interrupted : &go) = 1; }

static uint64_t now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000ull + t.tv_nsec;
}

static void flood(volatile struct control *c) {
    static char text[4 << 20];
    static size_t starts[1 << 16];
    int fd = open((const char *)c->workload, O_RDONLY);
    ssize_t size = read(fd, text, sizeof text);
    size_t count = 0;
    if (size <= 0) exit(1);
    close(fd);
    for (ssize_t i = 0; i < size; i++)
        if (text[i] == '#') starts[count++] = i;
    starts[count] = size;

    struct winsize window = {0};
    ioctl(1, TIOCGWINSZ, &window);
    c->cols = window.ws_col;
    c->rows = window.ws_row;
    c->start_ns = now();
    size_t line = 0;
    while (!interrupted && c->bytes < c->max_bytes && now() - c->start_ns < c->max_ns) {
        size_t at = starts[line];
        for (int n = 0; n < LINES_PER_WRITE && line < count; n++, line++) {
            uint64_t serial = c->lines++;
            for (int d = DIGITS; d > 0; d--, serial /= 10) text[starts[line] + d] = '0' + serial % 10;
        }
        while (at < starts[line] && !interrupted) {
            ssize_t n = write(1, text + at, starts[line] - at);
            if (n < 0 && errno != EINTR) exit(1);
            if (n > 0) at += n, c->bytes += n;
        }
        line %= count;
    }
    c->end_ns = now();
    /* Twice, because Ctrl-C may have cut the output in the middle of a sequence. */
    dprintf(1, "\033[m\033[m\033[999;1H\n=%s-%d=", interrupted ? "INTERRUPTED" : "END", (int)c->run);
    interrupted = 0;
}

static int guest(const char *path) {
    volatile struct control *c =
        mmap(NULL, sizeof *c, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    struct termios mode;
    if (c == MAP_FAILED || tcgetattr(0, &mode)) return 1;
    /* Raw input apart from Ctrl-C; output is post-processed, as it is for cat or make. */
    cfmakeraw(&mode);
    mode.c_lflag |= ISIG;
    mode.c_oflag = OPOST | ONLCR;
    mode.c_cc[VINTR] = 3;
    tcsetattr(0, TCSANOW, &mode);

    struct sigaction action = {.sa_handler = on_signal};
    sigset_t none, start;
    sigemptyset(&none);
    sigemptyset(&start);
    sigaddset(&start, SIGUSR1);
    sigprocmask(SIG_SETMASK, &start, NULL);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    c->pid = getpid();
    c->ready_ns = now();

    for (;;) {
        struct pollfd input = {.fd = 0, .events = POLLIN};
        char reply[2] = "\r", *key = reply + 1;
        if (go) go = 0, flood(c);
        if (ppoll(&input, 1, NULL, &none) < 0) continue;
        if (read(0, key, 1) != 1) return 0;
        if ((*key == '&' || *key == ',') && write(1, reply, 2) < 0) return 1;
        if (*key >= 'A' && *key <= 'Z') dprintf(1, "\n=READY-%c=\n", *key);
    }
}

/* The two keys occur in no escape sequence, and alternate so that a repaint is never the echo. */
static uint64_t round_trip(int index) {
    char buffer[65536], key = "&,"[index % 2];
    usleep(KEY_GAP_US);
    uint64_t sent = now();
    ssize_t n = write(0, &key, 1);
    do {
        if (n <= 0 || (n = read(0, buffer, sizeof buffer)) <= 0) exit(1);
    } while (!memchr(buffer, key, n));
    return now() - sent;
}

static int ping(int count, int millis) {
    uint64_t deadline = now() + millis * 1000000ull;
    for (int i = 0; i < count && now() < deadline; i++)
        printf("%llu\n", (unsigned long long)round_trip(i));
    return 0;
}

static int is_terminated(void) {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM);
}

/* A key that is on its way at the signal still counts. They go in pairs, to keep alternating. */
static int worst(void) {
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, NULL);
    uint64_t longest = 0;
    for (int i = 0; i % 2 || !is_terminated(); i++) {
        uint64_t took = round_trip(i);
        if (took > longest) longest = took;
    }
    printf("%llu\n", (unsigned long long)longest);
    return 0;
}

static int drain(const char *marker, long first) {
    enum { OVERLAP = 32 }; /* kept from the previous read: longer than any marker or serial */
    static char buffer[OVERLAP + 65536];
    static unsigned char seen[SERIALS / 8];
    long lines = 0;
    for (ssize_t n; (n = read(0, buffer + OVERLAP, sizeof buffer - OVERLAP)) > 0;) {
        char *end = buffer + OVERLAP + n;
        for (char *p = buffer; (p = memchr(p, '#', end - p)) && end - p > DIGITS; p++) {
            long serial = 0, d = 1;
            for (; d <= DIGITS && p[d] >= '0' && p[d] <= '9'; d++) serial = serial * 10 + p[d] - '0';
            if (d <= DIGITS || serial < first || seen[serial / 8] >> serial % 8 & 1) continue;
            seen[serial / 8] |= 1 << serial % 8;
            lines++;
        }
        if (memmem(buffer, end - buffer, marker, strlen(marker))) {
            printf("%llu %ld\n", (unsigned long long)now(), lines);
            return 0;
        }
        memmove(buffer, end - OVERLAP, OVERLAP);
    }
    return 1;
}

static int sink(void) {
    char buffer[65536];
    while (read(0, buffer, sizeof buffer) > 0) {}
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 3 && !strcmp(argv[1], "guest")) return guest(argv[2]);
    if (argc == 4 && !strcmp(argv[1], "ping")) return ping(atoi(argv[2]), atoi(argv[3]));
    if (argc == 4 && !strcmp(argv[1], "drain")) return drain(argv[2], atol(argv[3]));
    if (argc == 2 && !strcmp(argv[1], "worst")) return worst();
    if (argc == 2 && !strcmp(argv[1], "sink")) return sink();
    return 2;
}
