//! Reading the words of one command.

use super::keys;
use super::order::{Amount, Layouts, NewWindow, Order, Place, Regions, Setting, Table};
use super::vocabulary::{has_no_meaning, refusal};
use super::words::{self, Variables, Word, text_of};
use crate::config::bytes::Bytes;
use crate::error::{Code, Error, Result};
use crate::limits::HISTORY_LINES;
use crate::protocol::{Backtick, Zombie};
use crate::session::{Axis, Command, Direction, Page};
use crate::text;

/// The terminal types whose title screen takes for a status line.
const WITH_TITLE: [&str; 5] = ["xterm", "rxvt", "kterm", "Eterm", "tmux"];

impl Order {
    pub fn parse(words: &[Word], variables: Variables) -> Result<Self> {
        let texts: Vec<String> = words.iter().map(|word| text_of(word)).collect();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let Some(&name) = texts.first() else { return Ok(Self::Nothing) };
        if name == "stuff" && words.len() != 2 {
            return Err(Error::new(Code::BadRequest, "`stuff` takes one argument")
                .next(r"quote the text: stuff 'two words\n'"));
        }
        let line = Line { words, texts: &texts, variables };
        (line.is_without_meaning().then_some(Self::Nothing))
            .or_else(|| line.setting().map(Self::Set))
            .or_else(|| line.regions().map(Self::Regions))
            .or_else(|| line.layouts().map(Self::Layouts))
            .or_else(|| line.action())
            .ok_or_else(|| refusal(name, &text::cut(&text::inert(&texts.join(" ")), 60)))
    }
}

/// The words twice: as they came, for paths and programs, and as text.
struct Line<'a> {
    words: &'a [Word],
    texts: &'a [&'a str],
    variables: Variables<'a>,
}

impl Line<'_> {
    fn bytes(&self, at: usize) -> Bytes {
        Bytes(self.words[at].clone())
    }

    fn rest(&self, from: usize) -> Vec<Bytes> {
        self.words[from..].iter().cloned().map(Bytes).collect()
    }

    fn home(&self) -> Word {
        (self.variables)(b"HOME").unwrap_or_else(|| b"/".into())
    }

    /// The last word, with its `~` spelt out.
    fn path(&self) -> Bytes {
        match self.words.last().map_or(&[][..], Vec::as_slice) {
            [b'~', rest @ ..] if matches!(rest, [] | [b'/', ..]) => {
                Bytes([&self.home()[..], rest].concat())
            }
            path => Bytes(path.into()),
        }
    }

    fn setting(&self) -> Option<Setting> {
        let format = |rest: &[&str]| rest.first().map(|&it| String::from(it));
        Some(match *self.texts {
            ["chdir"] => Setting::Folder(Bytes(self.home())),
            ["chdir", _] => Setting::Folder(self.path()),
            ["shell" | "defshell", _] => Setting::Shell(self.bytes(1)),
            ["shelltitle", title] => Setting::ShellTitle(title.into()),
            ["term", term] => Setting::Term(term.into()),
            ["defscrollback", lines] => Setting::Scrollback(scrollback(lines)?),
            ["setenv", name, _] if !name.is_empty() && !name.contains('=') => {
                Setting::Variable(self.bytes(1), Some(self.bytes(2)))
            }
            ["unsetenv", _] => Setting::Variable(self.bytes(1), None),
            ["deflog", state] => Setting::Logs(switch(state)?),
            ["logfile", _] => Setting::LogFile(text_of(&self.path().0)),
            ["hardcopydir", _] => Setting::HardcopyFolder(self.path()),
            ["register", name, _] => Setting::Register(register(name)?, self.bytes(2)),
            ["escape" | "defescape", _] => {
                let (prefix, meta) = keys::escape(&self.words[1])?;
                Setting::Escape(prefix, meta)
            }
            ["bind", "-c", class, ..] => self.binding(3, Table::Class(class.into()))?,
            ["bind", ..] => self.binding(1, Table::AfterPrefix)?,
            ["bindkey", ..] => self.direct_binding()?,
            ["markkeys", _] => Setting::MarkKeys(keys::marks(&self.words[1])),
            ["hardcopy_append", state] => Setting::AppendsHardcopies(switch(state)?),
            ["bufferfile"] => Setting::BufferFile(None),
            ["bufferfile", _] => Setting::BufferFile(Some(self.path())),
            ["defmonitor", state] => Setting::Monitors(switch(state)?),
            ["defsilence", state] => Setting::WatchesSilence(switch(state)?),
            ["silencewait", seconds] => Setting::SilenceWait(seconds.parse().ok()?),
            ["activity", text] => Setting::ActivityMessage(text.into()),
            ["bell_msg" | "bell", text] => Setting::BellMessage(text.into()),
            // A fraction counts as a whole second.
            ["msgwait", seconds] => {
                Setting::MessageWait(seconds.parse::<f32>().ok()?.ceil() as u32)
            }
            ["defdynamictitle" | "dynamictitle", state] => Setting::DynamicTitles(switch(state)?),
            ["autodetach", state] => Setting::AutoDetach(switch(state)?),
            ["zombie" | "defzombie"] | ["zombie", ""] => Setting::Zombie(None),
            ["zombie" | "defzombie", _] | ["zombie", _, "onerror"] => {
                let [destroy, resurrect] = keys::pair(&self.words[1])?;
                let needs_error = self.words.len() == 3;
                Setting::Zombie(Some(Zombie { destroy, resurrect, needs_error }))
            }
            ["hardstatus", "string", text] => Setting::Hardstatus(None, Some(text.into())),
            ["hardstatus", kind, ref rest @ ..] if rest.len() < 2 => {
                Setting::Hardstatus(Some(self.place(kind)?), format(rest))
            }
            ["caption", "top" | "bottom", kind, ref rest @ ..]
            | ["caption", kind, ref rest @ ..]
                if rest.len() < 2 =>
            {
                match kind {
                    "always" | "splitonly" => {
                        Setting::Caption(Some(kind == "always"), format(rest))
                    }
                    "string" => Setting::Caption(None, Some(format(rest)?)),
                    _ => return None,
                }
            }
            ["sorendition", ref rest @ ..] | ["rendition", "so", ref rest @ ..]
                if matches!(rest.len(), 1 | 2) =>
            {
                Setting::Rendition(rest.join(" "))
            }
            ["rendition", alert @ ("bell" | "monitor" | "silence"), ref rest @ ..]
                if matches!(rest.len(), 1 | 2) =>
            {
                Setting::AlertRendition(alert.into(), rest.join(" "))
            }
            ["attrcolor", letter, ref rest @ ..] => {
                Setting::AttributeColour(letter.parse().ok()?, rest.join(" "))
            }
            ["defhstatus" | "hstatus", status] => Setting::DefaultStatus(status.into()),
            ["backtick", id] => {
                Setting::Backtick(Backtick { id: id.parse().ok()?, ..Backtick::default() })
            }
            ["backtick", id, lifespan, refresh, _, ..] => Setting::Backtick(Backtick {
                id: id.parse().ok()?,
                lifespan_s: lifespan.parse().ok()?,
                refresh_s: refresh.parse().ok()?,
                argv: self.rest(4),
            }),
            _ => return None,
        })
    }

    /// `lastline` asks for a row only where screen cannot use the terminal's title.
    fn place(&self, kind: &str) -> Option<Place> {
        let term = (self.variables)(b"TERM").unwrap_or_default();
        let has_title = WITH_TITLE.iter().any(|start| term.starts_with(start.as_bytes()));
        Some(match kind {
            "lastline" | "firstline" if has_title => Place::Nowhere,
            "lastline" | "alwayslastline" => Place::Last,
            "firstline" | "alwaysfirstline" => Place::First,
            "message" | "alwaysmessage" | "ignore" | "alwaysignore" => Place::Nowhere,
            _ => return None,
        })
    }

    /// `at` is the place of the key, or of the `-k` before its name.
    fn binding(&self, at: usize, table: Table) -> Option<Setting> {
        let (key, from) = match self.texts[at..] {
            ["-k", name, ..] => (keys::termcap(name)?, at + 2),
            [_, ..] if table == Table::Always => (keys::sequence(&self.words[at])?, at + 1),
            [key, ..] => (keys::single(key)?, at + 1),
            [] => return None,
        };
        Some(Setting::Bind { key, line: words::join(&self.words[from..]), table })
    }

    fn direct_binding(&self) -> Option<Setting> {
        let flags = self.texts[1..].iter().take_while(|it| matches!(**it, "-d" | "-t")).count();
        self.binding(1 + flags, Table::Always)
    }

    fn layouts(&self) -> Option<Layouts> {
        let ["layout", ref rest @ ..] = *self.texts else { return None };
        let name = rest.get(1).map(|&it| String::from(it));
        Some(match *rest {
            ["new"] | ["new", _] => Layouts::New(name),
            ["save"] | ["save", _] => Layouts::Save(name),
            ["remove"] | ["remove", _] => Layouts::Remove(name),
            ["select", _] => Layouts::Select(name?),
            ["attach", _] => Layouts::Attach(name?),
            ["title", _] => Layouts::Title(name?),
            ["autosave", state] => Layouts::AutoSave(switch(state)?),
            ["next"] => Layouts::Next,
            ["prev"] => Layouts::Previous,
            ["show" | "title" | "number"] => Layouts::Show,
            _ => return None,
        })
    }

    fn regions(&self) -> Option<Regions> {
        Some(match *self.texts {
            ["split"] => Regions::Split(Axis::Stacked),
            ["split", "-v"] => Regions::Split(Axis::SideBySide),
            ["focus"] | ["focus", "next"] => Regions::Next,
            ["focus", "prev"] => Regions::Previous,
            ["focus", "top"] => Regions::First,
            ["focus", "bottom"] => Regions::Last,
            ["focus", "up"] => Regions::Towards(Direction::Up),
            ["focus", "down"] => Regions::Towards(Direction::Down),
            ["focus", "left"] => Regions::Towards(Direction::Left),
            ["focus", "right"] => Regions::Towards(Direction::Right),
            ["remove"] => Regions::Remove,
            ["only"] => Regions::Only,
            ["resize", "="] | ["resize", "-h" | "-v" | "-b" | "-l", "="] => Regions::Even,
            ["resize", size] | ["resize", "-l", size] => Regions::Resize(None, amount(size)?),
            ["resize", "-h", size] => Regions::Resize(Some(Axis::SideBySide), amount(size)?),
            ["resize", "-v", size] => Regions::Resize(Some(Axis::Stacked), amount(size)?),
            _ => return None,
        })
    }

    fn action(&self) -> Option<Order> {
        Some(match *self.texts {
            ["screen", ..] => Order::Open(self.new_window()?),
            ["select" | "resize"] => Order::Ask(format!("{} ", self.texts[0])),
            ["select", window] => Order::Select(window.into()),
            ["next"] => Order::Next,
            ["prev"] => Order::Previous,
            ["other"] => Order::Other,
            ["title"] => Order::Title(None),
            ["title", title] => Order::Title(Some(title.into())),
            ["number"] => Order::Number(None),
            ["number", step] if step.starts_with(['+', '-']) => {
                Order::MoveNumber(step.parse::<i16>().ok()?.into())
            }
            ["bumpleft"] => Order::Bump { is_onward: false },
            ["bumpright"] => Order::Bump { is_onward: true },
            ["collapse"] => Order::Collapse,
            ["number", number] => Order::Number(Some(window_number(number)?)),
            ["sessionname"] => Order::SessionName(None),
            ["sessionname", name] => Order::SessionName(Some(name.into())),
            ["layout", "select"] => Order::Ask("layout select ".into()),
            ["version"] => Order::Echo(concat!("harness ", env!("CARGO_PKG_VERSION")).into()),
            ["windows"] => Order::Windows,
            ["windows", format] => Order::EachWindow(format.into()),
            ["info"] => Order::Info,
            ["wall", text] => Order::Wall(text.into()),
            ["echo", text] | ["echo", "-n", text] => Order::Echo(text.replace('%', "%%")),
            ["echo", "-p", format] | ["time", format] => Order::Echo(format.into()),
            ["time"] => Order::Echo("%c:%s %M %d %H %l".into()),
            ["stuff", _] => Order::Stuff(self.bytes(1)),
            ["xon"] => Order::Stuff(Bytes(vec![0x11])),
            ["xoff"] => Order::Stuff(Bytes(vec![0x13])),
            ["paste"] => Order::Paste(b".".into()),
            ["paste" | "process", _] => Order::Paste(self.words[1].clone()),
            ["at", windows, command, ..] if command != "at" => {
                Order::At(windows.into(), self.words[2..].to_vec())
            }
            ["kill"] => Order::Kill,
            ["quit"] => Order::Quit,
            ["detach" | "pow_detach"] | ["detach", "-h"] => Order::Detach,
            ["break"] | ["break", _] => Order::Break,
            ["redisplay"] => Order::Redisplay,
            ["clear"] => Order::Clear,
            ["reset"] => Order::Reset,
            ["monitor"] => Order::Monitor(None),
            ["monitor", state] => Order::Monitor(Some(switch(state)?)),
            ["silence"] => Order::Silence(None),
            ["silence", state @ ("on" | "off")] => Order::Silence(switch(state)),
            ["silence", seconds] => Order::SilenceAfter(seconds.parse().ok()?),
            ["command"] => Order::Prefix(None),
            ["command", "-c", class] => Order::Prefix(Some(class.into())),
            ["colon"] => Order::Ask(String::new()),
            ["colon", text] => Order::Ask(text.into()),
            ["copy"] => Order::Viewer(Command::Open(Page::History)),
            ["help"] => Order::Viewer(Command::Open(Page::Keys)),
            ["windowlist"] | ["windowlist", "-b" | "-m" | "-g", ..] => {
                Order::Viewer(Command::Open(Page::Picker))
            }
            ["meta"] => Order::Viewer(Command::SendPrefix),
            ["source", _] => Order::Source(self.path()),
            ["hardcopy"] => Order::Hardcopy { history: false, file: None },
            ["hardcopy", "-h"] => Order::Hardcopy { history: true, file: None },
            ["hardcopy", _] => Order::Hardcopy { history: false, file: Some(self.path()) },
            ["hardcopy", "-h", _] => Order::Hardcopy { history: true, file: Some(self.path()) },
            ["scrollback", lines] => Order::Scrollback(scrollback(lines)?),
            ["log"] => Order::Log(None),
            ["log", state] => Order::Log(Some(switch(state)?)),
            ["writebuf"] => Order::WriteBuffer(None),
            ["writebuf", _] => Order::WriteBuffer(Some(self.path())),
            ["removebuf"] => Order::RemoveBuffer,
            ["readbuf"] => Order::ReadRegister(b'.', None),
            ["readbuf", _] => Order::ReadRegister(b'.', Some(self.path())),
            ["readreg", name, _] => Order::ReadRegister(register(name)?, Some(self.path())),
            _ => return None,
        })
    }

    fn new_window(&self) -> Option<NewWindow> {
        let mut window = NewWindow::default();
        let mut at = 1;
        loop {
            match self.texts[at..] {
                ["--", ..] => {
                    at += 1;
                    break;
                }
                ["-t", title, ..] => window.title = Some(title.into()),
                ["-T", term, ..] => window.term = Some(term.into()),
                ["-h", lines, ..] => window.scrollback = Some(scrollback(lines)?),
                [flag, ..] if flag.len() > 2 && flag.starts_with("-t") => {
                    window.title = Some(flag[2..].into());
                }
                ["-L", ..] => window.logs = true,
                // Flow control, utmp, the termcap and monitoring.
                ["-f" | "-fn" | "-fy" | "-fa" | "-l" | "-ln" | "-ly" | "-a" | "-M" | "-U", ..] => {}
                [flag, ..] if flag.starts_with('-') => return None,
                _ => break,
            }
            at += 1 + usize::from(matches!(self.texts[at], "-t" | "-T" | "-h"));
        }
        window.number = self.texts.get(at).and_then(|word| window_number(word));
        window.argv = self.rest(at + usize::from(window.number.is_some()));
        // Groups and telnet.
        window.argv.first().is_none_or(|it| !it.0.starts_with(b"//")).then_some(window)
    }

    fn is_without_meaning(&self) -> bool {
        match *self.texts {
            ["hardstatus"] | ["hardstatus", "on" | "off"] | ["layout", "attach", ":last"] => true,
            ["logfile", "flush", _] | ["windowlist", "string" | "title", _] => true,
            ["multiuser" | "idle", "off"] | ["idle", "0", ..] | ["password", "none"] => true,
            // The keys of copy mode and of the keypad.
            ["bindkey", "-m" | "-a", ..] | ["bindkey", "-d" | "-t", "-m" | "-a", ..] => true,
            ["defencoding" | "encoding" | "defkanji" | "kanji", name, ..] => {
                name.replace('-', "").eq_ignore_ascii_case("utf8")
            }
            _ => has_no_meaning(self.texts[0]),
        }
    }
}

fn switch(word: &str) -> Option<bool> {
    matches!(word, "on" | "off").then(|| word == "on")
}

fn scrollback(lines: &str) -> Option<usize> {
    Some(lines.parse::<usize>().ok()?.min(HISTORY_LINES))
}

fn window_number(word: &str) -> Option<u32> {
    word.parse::<u16>().ok().filter(|_| !word.starts_with('+')).map(u32::from)
}

fn register(name: &str) -> Option<u8> {
    if let [name] = *name.as_bytes() { Some(name) } else { None }
}

fn amount(word: &str) -> Option<Amount> {
    let word = match word {
        "max" | "_" => "100%",
        "min" => "1",
        word => word,
    };
    let value = word.trim_end_matches('%').parse::<i16>().ok()?.into();
    Some(Amount {
        value,
        is_relative: word.starts_with(['+', '-']),
        is_percent: word.ends_with('%'),
    })
}
