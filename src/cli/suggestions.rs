//! What can come next on an unfinished command line. The completion scripts ask for this.

use std::ffi::OsString;
use std::fmt::Write;

use super::help;
use crate::client::{self, Wants};
use crate::cmdline::{Args, Context, Flag, Takes, Verb, Verbs};
use crate::config::definition::KINDS;
use crate::config::file::Global;
use crate::config::paths;
use crate::hosts::{Fleet, Purpose, State};
use crate::protocol::Info;
use crate::sys::clock;
use crate::text;

/// How long a Tab may wait for another machine.
const HOST_PATIENCE_MS: u64 = 3000;

/// What the words before the cursor come to. Unlike `parse`, it takes an unfinished line.
struct Line {
    args: Args,
    /// The verb's words so far.
    name: String,
    /// A flag whose value comes next.
    open_flag: Option<&'static Flag>,
    /// What follows is not ours to read as flags.
    flags_ended: bool,
    /// The last of screen's flags, if the line is one of screen's.
    screen_flag: Option<String>,
}

impl Line {
    fn new(verbs: Verbs) -> Self {
        Self {
            args: Args::new(verbs),
            name: String::new(),
            open_flag: None,
            flags_ended: false,
            screen_flag: None,
        }
    }

    fn take(&mut self, word: &str) {
        if let Some(flag) = self.open_flag {
            // An older script for bash, which may be installed, makes three words of `--flag=value`.
            if word != "=" {
                let value = paths::expand(word.as_ref(), "".as_ref());
                self.args.flags.push((flag.long, OsString::from(value)));
                self.open_flag = None;
            }
        } else if word.starts_with('-') && !self.flags_ended {
            self.take_flag(word);
        } else if self.screen_flag.is_some() {
            self.screen_flag = Some(String::new());
        } else if self.args.verb.is_none() || self.args.verbs.family(&self.name).contains(&word) {
            self.name = format!("{} {word}", self.name).trim_start().to_owned();
            self.args.verb = self.args.verbs.find(&self.name);
        } else {
            let starts_command = Takes::CommandAfter(self.args.operands.len());
            self.flags_ended |= self.args.verb.is_some_and(|verb| verb.takes == starts_command);
            self.args.operands.push(word.into());
        }
    }

    fn take_flag(&mut self, word: &str) {
        let (typed, value) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        match self.args.known_flags().find(|flag| flag.is_typed_as(typed)) {
            Some(flag) if flag.value.is_some() => {
                self.open_flag = Some(flag);
                if let Some(value) = value {
                    self.take(value);
                }
            }
            Some(flag) if flag.long == "session" => self.args.flags.push((flag.long, "".into())),
            None if word == "--" => self.flags_ended = true,
            None if ["", "screen"].contains(&&*self.name) && !word.starts_with("--") => {
                self.screen_flag = Some(word.into())
            }
            _ => {}
        }
    }

    fn hosts(&self) -> Vec<String> {
        let settings = Context::new(&self.args).and_then(|it| Global::read(&it.paths).settings);
        settings.map(|settings| settings.hosts).unwrap_or_default()
    }

    /// It starts no server, and asks no host but those in the settings.
    fn harnesses(&self) -> Vec<Info> {
        if let Some(host) = self.args.text("host") {
            return if self.hosts().contains(&host) { harnesses_on(host) } else { Vec::new() };
        }
        let ask = || {
            let context = Context::new(&self.args).ok()?;
            client::connect_to_look(&context.paths, Wants::Control).ok()??.list().ok()
        };
        ask().unwrap_or_default()
    }
}

/// A shell may put a word on the command line as it is, so only those that need no quotes count.
fn harnesses_on(host: String) -> Vec<Info> {
    let Ok(mut fleet) = Fleet::new(&[host], Purpose::OneList) else { return Vec::new() };
    let end = clock::monotonic_ms() + HOST_PATIENCE_MS;
    while fleet.hosts[0].condition.state == State::Connecting && clock::monotonic_ms() < end {
        fleet.wait(Some(end));
    }
    let is_plain = |word: &String| text::shell_quote(word) == *word && !word.starts_with('-');
    let mut infos = fleet.rows();
    infos.retain(|info| is_plain(&info.name) && is_plain(&info.session_name().into()));
    for info in &mut infos {
        for word in [&mut info.label, &mut info.session_label, &mut info.project] {
            word.take_if(|word| !is_plain(word));
        }
    }
    infos
}

/// The words that fit what has been typed of the current one.
struct Offers<'a> {
    /// The `--flag=` before the current word, if any.
    lead: &'a str,
    start: &'a str,
    lines: String,
}

impl Offers<'_> {
    fn add(&mut self, word: &str, about: &str) {
        let entry = format!("\n{}{word}\t", self.lead);
        if word.starts_with(self.start) && text::inert(word) == word && !self.lines.contains(&entry)
        {
            _ = write!(self.lines, "{entry}{}", text::inert(about));
        }
    }
}

/// A line that says `words`, `files` or `commands`, and for words a line for each, with a tab
/// before its description.
pub fn complete(verbs: Verbs, shells: &[&str], words: &[String]) -> String {
    let Some((current, before)) = words.split_last() else { return String::new() };
    let mut line = Line::new(verbs);
    for word in before {
        line.take(word);
    }
    let mut offers = Offers { lead: "", start: current, lines: String::new() };
    match current.find('=') {
        Some(0) if line.open_flag.is_some() => offers.start = &current[1..],
        Some(at) if current.starts_with("--") && !line.flags_ended => {
            offers.lead = &current[..=at];
            offers.start = &current[at + 1..];
            line.take(&current[..at]);
        }
        _ => {}
    }
    let kind = offer(&line, shells, &mut offers);
    format!("{kind}{}\n", offers.lines)
}

fn offer(line: &Line, shells: &[&str], offers: &mut Offers) -> &'static str {
    if let Some(flag) = line.open_flag {
        let choices: &[&str] = match (flag.long, flag.value.unwrap_or_default()) {
            (_, "PATH" | "DIR" | "FILE") => return "files",
            ("in", _) => {
                offer_sessions(line.harnesses(), offers);
                &[]
            }
            ("host", _) => {
                for host in line.hosts() {
                    offers.add(&host, "host");
                }
                &[]
            }
            ("kind", _) => &KINDS,
            ("runner", _) => &["script", "pytest", "cargo"],
            ("prefix", _) => &["C-a", "C-b", "C-Space", "F12", "none"],
            ("key", _) => &["Enter", "Escape", "Tab", "Up", "Down", "Left", "Right", "C-c", "C-d"],
            _ => &[],
        };
        for choice in choices {
            offers.add(choice, flag.long);
        }
    } else if offers.start.starts_with('-') && !line.flags_ended {
        for flag in line.args.known_flags() {
            offers.add(&format!("--{}", flag.long), flag.help);
        }
    } else if let Some(flag) = &line.screen_flag {
        if !flag.ends_with(['r', 'R', 'x', 'd', 'D', 'S']) {
            return "files";
        }
        for info in line.harnesses().iter().filter(|it| it.is_running() || it.can_resume()) {
            let is_scratch = info.provenance.is_ad_hoc();
            let name = if is_scratch { info.session_title() } else { &info.name };
            offers.add(name, &info.command_line());
        }
    } else if let Some(verb) =
        line.args.verb.filter(|_| line.args.verbs.family(&line.name).is_empty())
    {
        return offer_operand(line, verb, shells, offers);
    } else {
        offer_verbs(line.args.verbs, &line.name, offers);
    }
    "words"
}

/// The words that can follow `typed` in a verb's name.
fn offer_verbs(verbs: Verbs, typed: &str, offers: &mut Offers) {
    let typed = if typed.is_empty() { String::new() } else { format!("{typed} ") };
    for verb in verbs.all() {
        // A short alias is quicker to type than to complete.
        let names = verb.names().filter(|name| *name == verb.name || name.starts_with("project "));
        for rest in names.filter_map(|name| name.strip_prefix(&typed)) {
            match rest.split_once(' ') {
                Some((first, _)) => offers.add(first, &verbs.family(first).join(", ")),
                None => offers.add(rest, verb.summary),
            }
        }
    }
}

fn offer_operand(line: &Line, verb: &Verb, shells: &[&str], offers: &mut Offers) -> &'static str {
    let operands = line.args.words();
    let (first, is_repeated) = verb.first_operand();
    let is_due = operands.is_empty() || is_repeated;
    match (verb.takes, first) {
        (Takes::CommandAfter(count), _) if operands.len() == count => return "commands",
        (Takes::CommandAfter(count), _) if operands.len() > count => return "files",
        (Takes::Anything, "ARG") => return "files",
        (_, "VERB") => {
            if is_due {
                offers.add(help::ALL, "Every verb, with what it does");
            }
            offer_verbs(line.args.verbs, &operands.join(" "), offers);
        }
        (_, "SHELL") if is_due => {
            for shell in shells {
                offers.add(shell, "shell");
            }
        }
        (_, "NAME") if is_due && line.args.has("session") => {
            offer_sessions(line.harnesses(), offers);
        }
        (_, "NAME") if is_due => {
            let mut infos = line.harnesses();
            if let Some((name, _)) = offers.start.split_once('@')
                && !line.args.has("host")
            {
                for host in line.hosts() {
                    offers.add(&format!("{name}@{host}"), "host");
                }
            }
            for info in infos.iter().filter(|info| !operands.contains(&info.name)) {
                offer_window(info, offers);
            }
            if ["logs", "start", "stop", "restart"].contains(&verb.name) {
                for name in infos.iter().flat_map(|info| &info.project) {
                    offers.add(name, "project");
                }
            }
            if verb.name == "attach" {
                // The name of a lone program stands for its session already.
                infos.retain(|info| {
                    let label = info.session_label.as_deref();
                    info.session_name() != info.name
                        || label.is_some_and(|it| !info.is_named_after(it))
                });
                offer_sessions(infos, offers);
            }
        }
        (_, "PROJECT") if is_due => {
            for name in line.harnesses().iter().flat_map(|info| &info.project) {
                offers.add(name, "project");
            }
        }
        _ => {}
    }
    "words"
}

fn offer_window(info: &Info, offers: &mut Offers) {
    let about = format!("{}: {}", info.state, info.command_line());
    offers.add(&info.name, &about);
    if let Some(label) = info.telling_label() {
        offers.add(label, &about);
    }
    // Only after the colon, or every window would be offered twice.
    if offers.start.contains(':') && !info.session.is_empty() {
        for session in [info.session_title(), &info.session] {
            offers.add(&format!("{session}:{}", info.window), &about);
        }
    }
}

fn offer_sessions(infos: Vec<Info>, offers: &mut Offers) {
    for windows in client::by_session(infos) {
        offers.add(windows[0].session_title(), "session");
    }
}
