//! Every bound on what a program, a viewer or a client can cost. `man/harness-limits.7` has the
//! same figures.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// One frame: its type byte and payload.
pub const FRAME_BYTES: usize = 16 * MIB;
/// The unfinished frames of all connections together.
pub const UNFINISHED_FRAME_BYTES: usize = 64 * MIB;
pub const JSON_DEPTH: usize = 64;
/// In one frame; an array or an object counts as 16.
pub const JSON_VALUES: usize = 1_000_000;
/// Every answer repeats it.
pub const REQUEST_ID_BYTES: usize = 4 * KIB;
pub const CONNECTIONS: usize = 1024;
/// Events that a subscriber has not read; past this it is dropped.
pub const UNREAD_EVENT_BYTES: usize = MIB;
pub const HARNESSES: usize = 4096;
/// Requests on one harness that are waiting for their answer.
pub const WAITING_REQUESTS: usize = 256;
/// The harnesses that a terminal remembers having been in.
pub const VISITS: usize = 1024;
/// The label of a window or a session.
pub const LABEL_COLS: usize = 256;
/// In one terminal, however large.
pub const REGIONS: usize = 256;
/// A command or a label that is typed at a prompt.
pub const PROMPT_CHARACTERS: usize = 1024;
/// The changes in one `[keys]` table.
pub const BINDINGS: usize = 1024;
/// One of screen's commands once its variables are spelt out, and all that an `eval` stands for.
pub const SCREEN_LINE_BYTES: usize = 256 * KIB;
/// Of `source`, and of `eval`.
pub const SCREEN_NESTING: usize = 10;
/// In the files of one start, or in one request.
pub const SCREEN_COMMANDS: usize = 2048;
/// What those commands have set in one session, and how much of it may be keys and backticks.
pub const SCREEN_PROFILE_BYTES: usize = 64 * KIB;
pub const SCREEN_BINDINGS: usize = 512;
pub const SCREEN_LAYOUTS: usize = 32;
/// After `ESC k`, with its end.
pub const SCREEN_TITLE_BYTES: usize = KIB;
/// Commands from keys and prompts that are waiting for a file.
pub const SCREEN_CHORES: usize = 64;
pub const BACKTICKS: usize = 32;
/// The part of a backtick's line that is kept.
pub const BACKTICK_BYTES: usize = KIB;
/// What is read and written for one format string.
pub const FORMAT_CHARACTERS: usize = 8192;
/// In the global file.
pub const ACTIVITY_RULES: usize = 64;
/// How many alerts go at once, and the milliseconds between those that follow.
pub const ALERTS_OF_ONE: (u64, u64) = (3, 5000);
pub const ALERTS_OF_ALL: (u64, u64) = (5, 1000);
/// Each of another harness.
pub const WAITING_ALERTS: usize = 32;
/// Runs of `notify`; the oldest is killed to make room.
pub const NOTIFY_COMMANDS: usize = 8;
/// Deaths of the loop that `doctor` tells of; the log has more.
pub const LOOP_DEATHS: usize = 16;

/// A wide character needs two columns.
pub const MIN_COLS: usize = 2;
pub const MAX_COLS: usize = 2000;
pub const MAX_ROWS: usize = 1000;
/// A terminal with fewer has no status line.
pub const LEAST_ROWS_FOR_STATUS: usize = 3;

/// The emulator's work in one turn: about 2 ms, in the units of `terminal/budget.rs`.
pub const TURN_WORK: usize = 2_000_000;

/// Input that a program has not read yet.
pub const QUEUED_INPUT_BYTES: usize = 4 * MIB;
/// Queries that one terminal has not answered; past this the oldest is left to it alone.
pub const OPEN_QUERIES: usize = 1024;
/// The emulator's answers that wait for one of a terminal's.
pub const HELD_ANSWER_BYTES: usize = 4 * KIB;
/// Output that a live viewer has not taken yet.
pub const VIEWER_QUEUE_BYTES: usize = 64 * KIB;
/// The same while an image or a clipboard write is on its way, which no repaint could make good.
pub const VIEWER_STRING_BYTES: usize = 4 * MIB;
/// Output that a log has not taken yet; past this its program is held.
pub const LOG_QUEUE_BYTES: usize = MIB;
/// Each of the two files of a durable harness's log.
pub const OUTPUT_LOG_BYTES: usize = MIB;
/// Each of the two files of the server's own log.
pub const SERVER_LOG_BYTES: usize = 64 * KIB;

/// How long a FIFO may take nothing before its program goes on without it, and any log before it
/// is closed once its harness has gone.
pub const LOG_PATIENCE_MS: u64 = 10_000;
/// How long a stop or a removal waits for a log.
pub const STOP_PATIENCE_MS: u64 = 2000;
/// How long a request waits for a file to be read or opened, or for the state to be stored.
pub const REQUEST_PATIENCE_MS: u64 = 30_000;
/// How long a server that is ending waits for a file system.
pub const EXIT_PATIENCE_MS: u64 = 5000;
/// The same at an upgrade, which holds the loop meanwhile. The new binary does what is left.
pub const UPGRADE_PATIENCE_MS: u64 = 10;

/// The emulator ignores a longer escape sequence; the live viewer still gets it.
pub const SEQUENCE_BYTES: usize = 8 * KIB;
/// The same for a write to the clipboard from a region, where no viewer is live.
pub const CLIPBOARD_BYTES: usize = MIB;
/// The images of one harness, as they came, and of all harnesses together. The oldest go first.
pub const IMAGE_BYTES: usize = 16 * MIB;
pub const SERVER_IMAGE_BYTES: usize = 128 * MIB;
/// The images of one harness, and their placements.
pub const IMAGES: usize = 1024;
/// The bands of one sixel image at which it can be cut, and the colours that it then keeps.
pub const SIXEL_MARKS: usize = 8192;
/// One character with its combining marks.
pub const CLUSTER_BYTES: usize = 64;
/// The records that a program has set with OSC 7501; the least recently set go first.
pub const STATUS_RECORDS: usize = 128;
/// What is kept of a notification's text.
pub const NOTIFICATION_BYTES: usize = 2 * KIB;
/// One prompt mark; a longer one loses its options.
pub const MARK_BYTES: usize = 256;
/// The places in a row where text was put by column after a cluster; past this it is one run.
pub const ROW_SEAMS: usize = 128;
/// One link.
pub const URI_BYTES: usize = 2560;
/// The links on one harness's screens.
pub const LINK_BYTES: usize = MIB;
/// The links in one row as it is painted, captured or kept in history, each as often as it starts.
pub const ROW_LINK_BYTES: usize = 16 * KIB;
/// The text on one screen; past this, combining marks are dropped.
pub const SCREEN_TEXT_BYTES: usize = 8 * MIB;
/// The runs of style on one screen; past this, the rows with most have their last ones joined.
pub const SCREEN_RUNS: usize = 128 * KIB;
/// The rows that a resize makes of those above the cursor. Earlier ones enter history as they are.
pub const REWRAPPED_ROWS: usize = 10_000;
/// The rows that resizes may add to a full history before it drops any for them.
pub const RESIZED_ROWS: usize = 2 * REWRAPPED_ROWS;
pub const TITLE_BYTES: usize = KIB;
/// A progress report, or the names of pointer shapes.
pub const INDICATOR_BYTES: usize = 128;
/// What undoes one program's settings; past this, no more of its OSC 1337 variables are kept.
pub const RESET_BYTES: usize = 2 * KIB;
/// Pushed pens, and pushed sets of colours. xterm has as many.
pub const PUSHED_STATES: usize = 10;
/// The names in one XTGETTCAP that are answered.
pub const ASKED_CAPABILITIES: usize = 64;
/// Titles, pointer shapes, and each screen's keyboard flags.
pub const STACK_DEPTH: usize = 16;

pub const HISTORY_LINES: usize = 1_000_000;
/// History may always take this much, and more at the rate below.
pub const HISTORY_BYTES: usize = 8 * MIB;
pub const HISTORY_BYTES_PER_LINE: usize = 256;

pub const REGEX_BYTES: usize = KIB;
/// The characters and classes in a regex once its repeats are written out.
pub const REGEX_STEPS: usize = 2048;
/// The automaton for each direction of search. `.` takes about 1 KiB to spell out in UTF-8.
pub const COMPILED_REGEX_BYTES: usize = 2 * MIB;
/// The states that each direction of search remembers.
pub const REGEX_CACHE_BYTES: usize = 256 * KIB;
/// `wait --for` sees a longer line in pieces.
pub const MATCHED_LINE_BYTES: usize = 16 * KIB;
/// The last rows with text at a `send`, which `wait --for` knows when they are drawn again.
pub const REPAINTED_ROWS: usize = 256;

/// The line of an `exec`, and the end of its output that `--json` gives.
pub const EXEC_LINE_BYTES: usize = MIB;
pub const EXEC_JSON_BYTES: usize = 16 * MIB;

/// A `harness.toml` or an `env_file`.
pub const CONFIG_BYTES: usize = MIB;
/// A delay or a timeout in a definition: a year.
pub const LONGEST_SECONDS: f64 = 31_536_000.0;
/// In the `depends_on` of one harness.
pub const DEPENDENCIES: usize = 256;

/// Saved copies of a test run's output.
pub const TEST_OUTPUTS: usize = 20;
/// A longer line of test output is saved whole, but only this much is read for the report.
pub const TEST_LINE_BYTES: usize = 2 * KIB;
/// The failed lines in a report; the rest are counted.
pub const FAILED_LINES: usize = 200;
pub const RESULT_KEY_BYTES: usize = 256;
/// A saved value, or an answer to check.
pub const RESULT_BYTES: usize = MIB;
/// What a prompt holds of an earlier result, which nobody asked for by name.
pub const EARLIER_RESULT_BYTES: usize = 8 * KIB;

/// In the `hosts` setting. Each takes a process, a thread and three descriptors.
pub const HOSTS: usize = 200;
/// What a host's login may print before the protocol begins.
pub const HOST_GREETING_BYTES: usize = 256 * KIB;
/// Each string in a host's lists, events and errors; the rest is cut off.
pub const HOST_TEXT_BYTES: usize = 4 * KIB;
/// A screen from a host, and its history, whose oldest lines go first.
pub const HOST_SCREEN_BYTES: usize = MIB;
pub const HOST_HISTORY_BYTES: usize = 16 * MIB;
