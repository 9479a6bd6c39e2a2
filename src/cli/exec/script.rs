//! The script that runs a line between two marks, and the words that have a shell read it.
//!
//! A shell drops the rest of a script at Ctrl-C and at some errors, and never comes to it after
//! `exit` or `exec`. So the script holds a FIFO open, the pulse, and writes a byte to it at its end.
//! If that closes with no byte, no mark is coming.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::libc::O_NONBLOCK;
use nix::sys::stat::Mode;

use super::marks;
use crate::config::paths::{self, Paths};
use crate::error::{Code, Context, Result};
use crate::protocol::reply::Shell;
use crate::text;

const PULSE_EXTENSION: &str = "exec-pulse";
/// A viewer is shown this much of the line.
const SHOWN_LINES: usize = 10;
const SHOWN_COLS: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// It reads its commands in cooked mode, or may.
    Sh,
    Bash,
    Zsh,
    Fish,
}

impl Dialect {
    pub fn of(shell: &Shell) -> Option<Self> {
        match shell.command.as_deref().filter(|_| shell.is_interactive)? {
            "sh" | "dash" | "ash" | "busybox" | "ksh" | "mksh" | "oksh" | "yash" => Some(Self::Sh),
            "bash" => Some(Self::Bash),
            "zsh" => Some(Self::Zsh),
            "fish" => Some(Self::Fish),
            _ => None,
        }
    }

    fn quote(self, bytes: &[u8]) -> Vec<u8> {
        let mut quoted = vec![b'\''];
        for &byte in bytes {
            match (self, byte) {
                (Self::Fish, b'\'' | b'\\') => quoted.extend([b'\\', byte]),
                (_, b'\'') => quoted.extend(br"'\''"),
                _ => quoted.push(byte),
            }
        }
        quoted.push(b'\'');
        quoted
    }

    /// The blank in front keeps it out of history, where a shell is set so. In fish, `exit` would
    /// end only a file that is sourced.
    fn typed(self, file: &[u8]) -> Vec<u8> {
        match self {
            Self::Fish => {
                [br#" eval "set -l __s $status;" (string collect <"#, file, b")"].concat()
            }
            _ => [b" . ", file].concat(),
        }
    }

    /// `$?` is the same after each mark as before it, and no variable is left. The pulse is on a
    /// descriptor that the line has anew, so its commands do not inherit it. An error in its syntax
    /// is `eval`'s alone. The first subshell has bash tell of jobs that have ended, before the mark.
    fn template(self) -> &'static str {
        match self {
            Self::Fish => {
                "begin
                printf %s @start@ >/dev/tty
                echo exit $__s | source
                begin; eval @line@; end 9</dev/null
                set __s $status
                printf . >&9 2>/dev/null
                printf @end@ $__s >/dev/tty
                end 9>@pulse@
                echo exit $__s (set -e __s) | source"
            }
            _ => {
                r#"(exit "$?") && :; {
                (set -- "$?"; \printf %s @start@ >/dev/tty; exit "$1") 2>/dev/null && :
                { @eval@ @line@; } <&2
                (set -- "$?"; \printf . >&0; \printf @end@ "$1" >/dev/tty; exit "$1") 2>/dev/null && :
                } <>@pulse@"#
            }
        }
    }
}

/// Dropping it removes its files.
pub struct Script {
    files: [PathBuf; 2],
    /// With its Enter.
    pub typed: Vec<u8>,
}

impl Script {
    /// Returns the pulse too. With no line, it leaves the status as it is.
    pub fn write(
        paths: &Paths,
        token: u32,
        shell: &Shell,
        line: Option<&[u8]>,
    ) -> Result<(Self, File)> {
        paths.make_root()?;
        let dialect = Dialect::of(shell).unwrap_or(Dialect::Sh);
        let file = paths.root.join(format!("{token:x}.exec"));
        let pulse = file.with_extension(PULSE_EXTENSION);
        let quote_path = |path: &Path| dialect.quote(path.as_os_str().as_bytes());
        let mut typed = dialect.typed(&quote_path(&file));
        let start = tidy(shell, &typed, line.unwrap_or_default()) + &marks::start(token);
        let mut contents = Vec::new();
        for part in dialect.template().split('@') {
            contents.extend(match (part, line, dialect) {
                ("start", ..) => dialect.quote(start.as_bytes()),
                ("end", ..) => dialect.quote(marks::end_format(token).as_bytes()),
                ("pulse", ..) => quote_path(&pulse),
                ("line", Some(line), _) => dialect.quote(line),
                ("line", None, Dialect::Fish) => b"'echo exit $__s | source'".into(),
                ("line", None, _) => br#"'(exit "$?") && :'"#.into(),
                // Without `command`, an error in a special builtin ends the script.
                ("eval", _, Dialect::Sh) => b"command eval".into(),
                ("eval", ..) => b"eval".into(),
                _ => part.into(),
            });
        }
        typed.push(b'\r');
        let script = Self { files: [file, pulse], typed };
        let failed = || format!("cannot write a script in {}", paths.root.display());
        let pulse = script.create(&contents).or_next(Code::Internal, failed, "make room there")?;
        Ok((script, pulse))
    }

    fn create(&self, contents: &[u8]) -> std::io::Result<File> {
        let [file, pulse] = &self.files;
        paths::open_private(file)?.write_all(contents)?;
        nix::unistd::mkfifo(pulse, Mode::S_IRUSR | Mode::S_IWUSR)?;
        File::options().read(true).custom_flags(O_NONBLOCK).open(pulse)
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        for file in &self.files {
            // It may never have been made.
            _ = fs::remove_file(file);
        }
    }
}

/// Whether a shell that has this file open is in such a script.
pub fn is_pulse(file: &Path) -> bool {
    file.to_string_lossy().trim_end_matches(" (deleted)").ends_with(PULSE_EXTENSION)
}

/// What puts the line at the prompt, in the place of the words that were typed there.
fn tidy(shell: &Shell, typed: &[u8], line: &[u8]) -> String {
    let end = shell.col + text::width(&String::from_utf8_lossy(typed));
    let cols = shell.cols.max(1);
    // Shells differ in where they go from the last column.
    let mut shown = match end % cols {
        0 => String::new(),
        _ => format!("\x1b[{}A\x1b[{}G\x1b[J", end / cols + 1, shell.col + 1),
    };
    let line = String::from_utf8_lossy(line);
    let mut rows = line.trim_end().split('\n');
    for row in rows.by_ref().take(SHOWN_LINES) {
        shown += &text::cut(&text::inert(&row.replace('\t', "    ")), SHOWN_COLS);
        shown.push('\n');
    }
    if rows.next().is_some() { shown + "…\n" } else { shown }
}
