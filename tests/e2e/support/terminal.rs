//! The user's terminal: a PTY with a command on it, shown by Alacritty's emulator.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::{Processor, Rgb};
use nix::sys::termios::{LocalFlags, tcgetattr};

use super::process::kill_and_reap;
use super::{DEADLINE, Host, pty, readable};

pub struct Events(Sender<Event>);

impl EventListener for Events {
    fn send_event(&self, event: Event) {
        _ = self.0.send(event);
    }
}

#[derive(Clone, PartialEq)]
pub struct Screen {
    /// Without blanks at their ends.
    pub rows: Vec<String>,
    /// Row and column, from 0.
    pub cursor: (usize, usize),
}

impl Screen {
    pub fn has_line(&self, line: &str) -> bool {
        self.rows.iter().any(|row| row == line)
    }

    pub fn contains(&self, text: &str) -> bool {
        self.rows.iter().any(|row| row.contains(text))
    }
}

impl std::fmt::Debug for Screen {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "cursor at {:?}\n|{}", self.cursor, self.rows.join("\n|"))
    }
}

pub struct Terminal {
    /// All that it has been sent.
    pub raw: Vec<u8>,
    pub title: Option<String>,
    /// Whether it answers queries. While it does not, its answers gather in `withheld`.
    pub answers: bool,
    pub withheld: String,
    term: Term<Events>,
    parser: Processor,
    events: Receiver<Event>,
    /// The master and the slave, until it hangs up.
    ends: Option<(File, File)>,
    first_termios: String,
    unsent: Vec<u8>,
    child: Child,
}

impl Host {
    /// A terminal with `harness` and these arguments running in it.
    pub fn terminal(&self, cols: u16, rows: u16, args: &[&str]) -> Terminal {
        Terminal::open(cols, rows, self.command(args))
    }

    /// The same for a shell line.
    pub fn shell_terminal(&self, cols: u16, rows: u16, script: &str) -> Terminal {
        let mut command = self.program("sh");
        command.args(["-c", script]);
        Terminal::open(cols, rows, command)
    }

    /// An 80x24 terminal that has become a viewer of a harness.
    pub fn attach(&self, name: &str) -> Terminal {
        self.viewer(80, 24, &[name])
    }

    /// `attach` with these arguments, the last of which is the name.
    pub fn viewer(&self, cols: u16, rows: u16, args: &[&str]) -> Terminal {
        let mut terminal = self.terminal(cols, rows, &[&["attach"], args].concat());
        let (name, pid) = (args[args.len() - 1], terminal.pid());
        terminal.wait_until("the attach", |_| {
            self.info(name)["attached"]
                .as_array()
                .unwrap()
                .iter()
                .any(|viewer| viewer["pid"] == pid)
        });
        terminal
    }
}

fn describe_termios(tty: &File) -> String {
    let modes = tcgetattr(tty).unwrap();
    format!("{:?}", (modes.input_flags, modes.output_flags, modes.local_flags, modes.control_chars))
}

impl Terminal {
    pub fn open(cols: u16, rows: u16, mut command: Command) -> Self {
        let (master, slave) = pty::open(cols, rows).unwrap();
        let first_termios = describe_termios(&slave);
        let [stdin, stdout, stderr] = [(); 3].map(|()| slave.try_clone().unwrap());
        pty::start_session(command.stdin(stdin).stdout(stdout).stderr(stderr));
        let (sender, events) = channel();
        let config =
            Config { kitty_keyboard: true, scrolling_history: 100_000, ..Config::default() };
        let size = TermSize::new(cols.clamp(2, 500).into(), rows.clamp(1, 200).into());
        Self {
            raw: Vec::new(),
            title: None,
            answers: true,
            withheld: String::new(),
            term: Term::new(config, &size, Events(sender)),
            parser: Processor::new(),
            events,
            ends: Some((master.into(), slave)),
            first_termios,
            unsent: Vec::new(),
            child: command.spawn().unwrap(),
        }
    }

    fn master(&self) -> &File {
        &self.ends.as_ref().expect("the terminal has hung up").0
    }

    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// What does not fit now is sent while the test waits for something.
    pub fn send(&mut self, keys: impl AsRef<[u8]>) {
        self.unsent.extend_from_slice(keys.as_ref());
        while let Ok(count @ 1..) = self.master().write(&self.unsent[..self.unsent.len().min(4096)])
        {
            self.unsent.drain(..count);
        }
    }

    pub fn type_line(&mut self, line: &str) {
        self.send(format!("{line}\r"));
    }

    pub fn resize(&mut self, cols: u16, rows: u16) {
        self.term.resize(TermSize::new(cols.into(), rows.into()));
        assert_ne!(pty::size(self.master()).unwrap()[..2], [cols, rows]);
        pty::set_size(self.master(), [cols, rows, 0, 0]).unwrap();
    }

    /// As when the connection drops.
    pub fn hang_up(&mut self) {
        self.ends = None;
    }

    /// Takes at most `most` bytes, waiting a moment for the first. Returns how many came.
    pub fn read(&mut self, most: usize) -> usize {
        let Some((master, _)) = &mut self.ends else {
            std::thread::park_timeout(Duration::from_millis(5));
            return 0;
        };
        let mut buffer = vec![0; most];
        readable(&*master, Duration::from_millis(5));
        let mut count = 0;
        while let Ok(more @ 1..) = master.read(&mut buffer[count..]) {
            count += more;
        }
        self.raw.extend_from_slice(&buffer[..count]);
        // Byte by byte, since vte drops text when a slice ends inside a character.
        buffer[..count].iter().for_each(|&byte| self.parser.advance(&mut self.term, &[byte]));
        for event in self.events.try_iter() {
            match event {
                Event::PtyWrite(text) => self.withheld += &text,
                Event::ColorRequest(_, format) => {
                    self.withheld += &format(Rgb { r: 0x12, g: 0x34, b: 0x56 })
                }
                Event::Title(title) => self.title = Some(title),
                Event::ResetTitle => self.title = None,
                _ => {}
            }
        }
        let answers = if self.answers { std::mem::take(&mut self.withheld) } else { String::new() };
        self.send(answers);
        count
    }

    /// Shows what comes until the condition holds. At the deadline, fails with the screen.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut condition: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        while !condition(self) {
            assert!(
                began.elapsed() < DEADLINE,
                "timed out waiting for {what}: {:?}",
                self.screen()
            );
            self.read(64 * 1024);
        }
    }

    #[track_caller]
    pub fn wait_for(&mut self, what: &str, condition: impl Fn(&Screen) -> bool) {
        self.wait_until(what, |terminal| condition(&terminal.screen()));
    }

    #[track_caller]
    pub fn wait_for_line(&mut self, line: &str) {
        self.wait_for(&format!("the line {line:?}"), |screen| screen.has_line(line));
    }

    #[track_caller]
    pub fn wait_for_text(&mut self, text: &str) {
        self.wait_for(&format!("the text {text:?}"), |screen| screen.contains(text));
    }

    /// Waits for the command to end, and shows all that it wrote.
    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        self.wait_until("the exit", |terminal| terminal.child.try_wait().unwrap().is_some());
        self.drain();
        self.child.try_wait().unwrap().and_then(|status| status.code()).unwrap_or(-1)
    }

    /// Shows what comes until there is a pause.
    #[track_caller]
    pub fn drain(&mut self) {
        self.wait_until("a pause in the output", |terminal| terminal.read(64 * 1024) == 0);
    }

    #[track_caller]
    pub fn detach(&mut self) {
        self.send("\x02d");
        assert_eq!(self.exit_code(), 0, "{:?}", self.screen());
    }

    pub fn cell(&self, row: usize, col: usize) -> &Cell {
        &self.term.grid()[Line(row as i32)][Column(col)]
    }

    fn row(&self, line: i32) -> (String, bool) {
        let (mut text, row) = (String::new(), &self.term.grid()[Line(line)]);
        let spacers = Flags::WIDE_CHAR_SPACER | Flags::LEADING_WIDE_CHAR_SPACER;
        for cell in row.into_iter().filter(|cell| !cell.flags.intersects(spacers)) {
            text.push(if cell.c == '\t' { ' ' } else { cell.c });
            text.extend(cell.zerowidth().unwrap_or_default());
        }
        (text, row.last().unwrap().flags.contains(Flags::WRAPLINE))
    }

    pub fn screen(&self) -> Screen {
        let rows =
            (0..self.term.screen_lines() as i32).map(|line| self.row(line).0.trim_end().into());
        let cursor = self.term.grid().cursor.point;
        Screen { rows: rows.collect(), cursor: (cursor.line.0 as usize, cursor.column.0) }
    }

    /// Its own scrollback and its screen, with wrapped rows joined and empty lines left out.
    pub fn lines(&self) -> Vec<String> {
        let mut text = String::new();
        for line in -(self.term.history_size() as i32)..self.term.screen_lines() as i32 {
            let (row, wrapped) = self.row(line);
            text += &if wrapped { row } else { row + "\n" };
        }
        text.lines()
            .map(|line| line.trim_end().to_owned())
            .filter(|line| !line.is_empty())
            .collect()
    }

    pub fn mode(&self) -> TermMode {
        *self.term.mode()
    }

    /// How often these bytes have been sent to it.
    pub fn count_raw(&self, bytes: &str) -> usize {
        self.raw.windows(bytes.len()).filter(|window| *window == bytes.as_bytes()).count()
    }

    pub fn is_raw(&self) -> bool {
        !tcgetattr(self.master()).unwrap().local_flags.contains(LocalFlags::ICANON)
    }

    /// Its modes, pen, title and termios are as they were at first.
    #[track_caller]
    pub fn assert_restored(&self) {
        assert_eq!(self.mode(), TermMode::default());
        assert_eq!(self.term.grid().cursor.template, Cell::default());
        assert_eq!(
            (&self.title, describe_termios(self.master())),
            (&None, self.first_termios.clone())
        );
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.ends = None;
        kill_and_reap(&mut self.child);
    }
}
