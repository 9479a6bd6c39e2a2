//! A second independent emulator, which counts emoji by cluster where Alacritty counts code points.
//! `scripts/test` installs it, and names it in `HARNESS_TEST_TMUX`.

use std::path::PathBuf;
use std::process::{self, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use super::super::compare::{handed_over, new_stash, painted};
use super::super::{Budget, Mirror, Pane, Terminal, go_to};
use super::clusters::{FAMILY, WARNING};
use super::examples::after;
use super::oracle;
use super::output::{MOVES, STYLES, TEXT};
use super::properties::seeds;

const PATIENCE: Duration = Duration::from_secs(60);

/// A server of its own, which ends with this.
struct Tmux {
    folder: PathBuf,
}

impl Tmux {
    fn start() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("oracle-{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let tmux = Self { folder: env::temp_dir().join(name) };
        fs::create_dir(&tmux.folder).unwrap();
        fs::write(tmux.folder.join("config"), "set -g status off\nset -s exit-empty off\n")
            .unwrap();
        let version = tmux.run(&["start-server", ";", "display", "-p", "#{version}"]);
        let number = version.trim_matches(|c: char| !c.is_ascii_digit());
        let parts: Vec<u32> = number.split('.').flat_map(str::parse).collect();
        assert!(parts >= vec![3, 6], "tmux is {version}; name a newer one in HARNESS_TEST_TMUX");
        tmux
    }

    fn command(&self) -> Command {
        let mut command = Command::new(env::var_os("HARNESS_TEST_TMUX").unwrap_or("tmux".into()));
        command.current_dir(&self.folder).args(["-u", "-S", "socket", "-f", "config"]);
        command.env_remove("TMUX").env("HOME", &self.folder).env("SHELL", "/bin/sh");
        command
    }

    fn run(&self, arguments: &[&str]) -> String {
        let output = self.command().args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What `commands` print of a new terminal, once it has taken these bytes.
    fn ask(&self, (cols, rows): (usize, usize), bytes: &[u8], commands: &str) -> String {
        fs::write(self.folder.join("bytes"), [bytes, b"\x1b]2;played\x07"].concat()).unwrap();
        let (cols, rows) = (cols.to_string(), rows.to_string());
        self.run(&["new", "-d", "-x", &cols, "-y", &rows, "stty raw -echo; exec cat bytes -"]);
        let deadline = Instant::now() + PATIENCE;
        while self.run(&["display", "-p", "#{pane_title}"]) != "played\n" {
            assert!(Instant::now() < deadline, "tmux did not take {}", bytes.escape_ascii());
            thread::yield_now();
        }
        self.run(&commands.split(' ').chain([";", "kill-session"]).collect::<Vec<_>>())
    }

    /// The screen's text, and the cursor.
    fn seen(&self, size: (usize, usize), bytes: &[u8]) -> String {
        self.ask(size, bytes, "capture-pane -p ; display -p #{cursor_y},#{cursor_x}")
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        // A test that has failed may have left nothing to end.
        _ = self.command().arg("kill-server").output();
        _ = fs::remove_dir_all(&self.folder);
    }
}

/// `%` stands for a cluster. Each has the text before a return, and the text after it.
const ONE_ROW_EACH: &[(&str, &str)] = &[
    ("% disk low\r\nship % now\r\n", "%"),
    ("\x1b[31m%\x1b[44m%%\x1b[m x\x1b[42m\x1b[K\x1b[m\r\n", ""),
    // A prompt, and editing after it.
    ("% $ ", "ls"),
    ("% $ abc\x08\x08", "X"),
    ("% $ \x1b7\x1b[20Gright\x1b8", "ls"),
    // A table, and programs that place what follows a cluster.
    ("% % ok\x1b[18G|\r\n%\x1b[9Gx", "y"),
    ("%\x1b[3Gnext %\x1b[10Gend", "!"),
    ("  \r%\x1b[3Gnext", ""),
    ("0123456789012\x1b[5G%\x1b[7Gabcd\x1b[1G", "x"),
    ("% a\x1b[12G", "x"),
    ("% 9\r% 10", "0"),
];

const AT_THE_EDGE: &[(&str, &str)] = &[
    ("a line that ends in one%\r\n$ ", "ls"),
    ("a line that ends with%\r\n$ ", "ls"),
    ("%%% is at the start of a line that is long\r\n$ ", "ls"),
    ("1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n%%% fills the last row ", "up"),
    ("\x1b[?1049h%% is padded           \x1b[2H\x1b[Knext", ""),
    ("\x1b[?1049h%% is too long           \x1b[2H\x1b[Knext", ""),
];

fn with_each_cluster(cases: &[(&str, &str)]) -> Vec<(String, String)> {
    let clusters = [WARNING, "👍🏽", FAMILY, "🇳🇿"].into_iter();
    let all = clusters.flat_map(|it| cases.iter().map(move |case| (it, case)));
    all.map(|(it, (before, after))| (before.replace('%', it), after.replace('%', it))).collect()
}

fn through_a_return(terminal: &Terminal, after: &str) -> Vec<u8> {
    [&painted(terminal), after.as_bytes()].concat()
}

#[test]
fn alacritty_shows_clusters_through_a_return_as_without() {
    for (before, more) in with_each_cluster(&[ONE_ROW_EACH, AT_THE_EDGE].concat()) {
        let direct = oracle::seen(24, 6, format!("{before}{more}").as_bytes());
        let through = oracle::seen(24, 6, &through_a_return(&after(24, 6, &before), &more));
        for (through, direct) in through.iter().zip(&direct) {
            assert_eq!(through, direct, "{before:?}");
        }
    }
}

#[test]
#[ignore = "needs tmux 3.6"]
fn tmux_shows_clusters_through_a_return_and_an_upgrade_as_without() {
    let tmux = Tmux::start();
    for (before, more) in with_each_cluster(&[ONE_ROW_EACH, AT_THE_EDGE].concat()) {
        let direct = tmux.seen((24, 6), format!("{before}{more}").as_bytes());
        let terminal = handed_over(&after(24, 6, &before), &new_stash());
        assert_eq!(tmux.seen((24, 6), &through_a_return(&terminal, &more)), direct, "{before:?}");
    }
}

#[test]
#[ignore = "needs tmux 3.6"]
fn tmux_has_the_same_clusters_in_its_scrollback() {
    let tmux = Tmux::start();
    let cases = with_each_cluster(ONE_ROW_EACH).into_iter();
    let output: String = cases.map(|(before, more)| format!("{before}{more}\r\n")).collect();
    let terminal = handed_over(&after(24, 3, &output), &new_stash());
    let all = |bytes: &[u8]| tmux.ask((24, 3), bytes, "capture-pane -p -S -");
    assert_eq!(all(&painted(&terminal)), all(output.as_bytes()));
}

#[test]
#[ignore = "needs tmux 3.6"]
fn tmux_shows_the_same_clusters_in_a_mirror_and_in_a_region() {
    let tmux = Tmux::start();
    for (output, _) in with_each_cluster(ONE_ROW_EACH) {
        let (terminal, mut mirrored) = (after(24, 4, &output), Vec::new());
        let direct = tmux.seen((24, 4), output.as_bytes());
        Mirror::default().update(&terminal, 24, 4, &mut mirrored);
        assert_eq!(tmux.seen((24, 4), &mirrored), direct, "{output:?}");

        let (mut region, (row, col, _)) = (b"\x1b[?7l".to_vec(), terminal.cursor());
        Pane::default().update(&terminal, 10..34, 0..4, &mut Budget::of_turn(), &mut region);
        go_to(&mut region, row, 10 + col);
        terminal.refine_cursor(10..34, &mut region);
        // Takes the region to the left edge, with the cursor.
        region.extend(b"\x1b[10D\x1b7\x1b[1H\x1b[10P\n\x1b[10P\n\x1b[10P\n\x1b[10P\x1b8");
        assert_eq!(tmux.seen((50, 4), &region), direct, "{output:?}");
    }
}

#[test]
#[ignore = "needs tmux 3.6"]
fn in_tmux_a_region_s_clusters_reach_no_further_than_its_border() {
    let terminal = after(12, 1, &format!("{}tail", WARNING.repeat(8)));
    let mut bytes = b"\x1b[?7l\x1b[14Gneighbour".to_vec();
    Pane::default().update(&terminal, 0..12, 0..1, &mut Budget::of_turn(), &mut bytes);
    let seen = Tmux::start().seen((30, 1), &bytes);
    assert!(seen.starts_with(WARNING) && seen.contains("neighbour"), "{seen}");
}

#[test]
#[ignore = "needs tmux 3.6"]
fn tmux_jumps_to_the_prompts_of_history_after_a_return() {
    let command = |n| format!("\x1b]133;A\x07{n}$ \x1b]133;B\x07ls\r\n\x1b]133;C\x07a\r\nb\r\n");
    let terminal = after(20, 4, &(1..=5).map(command).collect::<String>());
    let jump = " ; send -X previous-prompt ; display -p #{copy_cursor_line}";
    let jumps = format!("copy-mode -H{}", jump.repeat(5));
    let found = Tmux::start().ask((20, 4), &painted(&terminal), &jumps);
    assert_eq!(found, "5$ ls\n4$ ls\n3$ ls\n2$ ls\n1$ ls\n");
}

#[test]
#[ignore = "needs tmux 3.6"]
fn tmux_shows_the_same_through_a_return_as_without() {
    let tmux = Tmux::start();
    let edits = &["\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[J", "\x1b[#X", "\x1bM", "\x1bE", "\n"];
    let lines = &["word ", "\r\n", "\r\n", WARNING, "👍🏽", FAMILY, "🇳🇿", "日本"];
    for (round, mut dice) in seeds(60).enumerate() {
        let (cols, rows) = (16 + dice.below(20), 3 + dice.below(8));
        let mut pieces = vec![Vec::new(); 40];
        for piece in &mut pieces {
            let kinds: &[&[&str]] = match round % 2 {
                0 => &[TEXT, TEXT, &STYLES[..25], MOVES, edits],
                _ => &[lines, lines, &STYLES[..25]],
            };
            let kind = kinds[dice.below(kinds.len())];
            // It keeps a pending wrap where xterm drops it, which a move settles.
            if kind != TEXT && round % 2 == 0 {
                dice.fill("\x1b[#G", piece);
            }
            let template = dice.pick(kind);
            dice.fill(template, piece);
        }
        let (before, more) = pieces.split_at(dice.below(pieces.len()));
        let (before, more) = (before.concat(), more.concat());
        let mut terminal = Terminal::new(cols, rows, 1000);
        terminal.feed(&before);
        let through = tmux.seen((cols, rows), &[&painted(&terminal), &more[..]].concat());
        let direct = tmux.seen((cols, rows), &[&before, &more[..]].concat());
        let (before, more) = (String::from_utf8_lossy(&before), String::from_utf8_lossy(&more));
        assert_eq!(through, direct, "{cols}x{rows}: {before:?} CUT {more:?}");
    }
}
