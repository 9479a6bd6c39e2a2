//! `completions`. Each shell's script is a few lines that ask this binary, which reads the table of
//! verbs, so an installed script never falls behind.

use std::ffi::OsString;
use std::fmt::Write;

use super::args::{self, Args};
use super::context::Context;
use super::verb::{Flag, GLOBAL_FLAGS, MANY, Takes, Verb};
use super::{output, table, verbs};
use crate::client::Wants;
use crate::config::definition::KINDS;
use crate::config::paths;
use crate::error::{Error, Result};
use crate::json::object;
use crate::protocol::Info;
use crate::text;

pub const COMPLETIONS: Verb =
    Verb::new("completions", "Print the completion script for bash, zsh or fish", completions)
        .operands("SHELL", Takes::Between(1, MANY))
        .details(
            "  bash, in ~/.bashrc:                eval \"$(harness completions bash)\"\n  \
             zsh, in ~/.zshrc after compinit:   eval \"$(harness completions zsh)\"\n  \
             fish, in config.fish:              harness completions fish | source",
        )
        .flags(&[Flag::switch("line", "For the scripts: complete the last of the words after --")]);

const BASH: &str = r#"_harness() {
    local kind word current=${COMP_WORDS[COMP_CWORD]}
    COMPREPLY=()
    {
        read -r kind
        while IFS=$'\t' read -r word _; do
            printf -v word %q "$word"
            COMPREPLY+=("$word")
        done
    } <<<"$(command harness completions --line -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)"
    case $kind in
    words) compopt +o default 2>/dev/null ;;
    commands)
        while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen -c -- "$current")
        ;;
    esac
    return 0
}
complete -o default -F _harness harness
"#;

const ZSH: &str = r#"#compdef harness
_harness() {
    local -a lines offers
    local line
    lines=("${(@f)$(command harness completions --line -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
    case $lines[1] in
    commands) _alternative 'commands:command:_command_names -e' 'files:file:_files' ;;
    files) compset -P '--*='; _files ;;
    *)
        for line in "${(@)lines[2,-1]}"; do
            offers+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}:${line#*$'\t'}")
        done
        _describe harness offers
        ;;
    esac
}
if [[ $funcstack[1] == _harness ]]; then _harness "$@"; else compdef _harness harness; fi
"#;

const FISH: &str = r#"function __harness_complete
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    set -l lines (command harness completions --line -- $before[2..] "$current" 2>/dev/null)
    switch "$lines[1]"
        case commands
            complete -C "$current"
        case files
            complete -C "__harness_takes_files $current"
        case words
            string join \n -- $lines[2..]
    end
end
complete -c harness -f -a '(__harness_complete)'
"#;

const SCRIPTS: [(&str, &str); 3] = [("bash", BASH), ("zsh", ZSH), ("fish", FISH)];

fn completions(args: &Args) -> Result<u8> {
    let words = args.words();
    if args.has("line") {
        return output::print(complete(&words)).map(|()| 0);
    }
    let Some((shell, script)) = SCRIPTS.iter().find(|(shell, _)| words == [*shell]) else {
        let message = format!("there are no completions for '{}'", words.join(" "));
        return Err(Error::usage(message).next("give bash, zsh or fish"));
    };
    match args.json() {
        true => output::json(&object! { "shell": shell, "script": script })?,
        false => output::print(script)?,
    }
    Ok(0)
}

/// What the words before the cursor come to. Unlike `Args::parse`, it takes an unfinished line.
#[derive(Default)]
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
    fn flags(&self) -> impl Iterator<Item = &'static Flag> + use<> {
        self.args.verb.into_iter().flat_map(|verb| verb.flags).chain(GLOBAL_FLAGS)
    }

    fn take(&mut self, word: &str) {
        if let Some(flag) = self.open_flag {
            // bash makes three words of `--flag=value`.
            if word != "=" {
                let value = paths::expand(word.as_ref(), "".as_ref());
                self.args.flags.push((flag.long, OsString::from(value)));
                self.open_flag = None;
            }
        } else if word.starts_with('-') && !self.flags_ended {
            self.take_flag(word);
        } else if self.screen_flag.is_some() {
            self.screen_flag = Some(String::new());
        } else if self.args.verb.is_none() || args::family(&self.name).contains(&word) {
            self.name = format!("{} {word}", self.name).trim_start().to_owned();
            self.args.verb = args::find(&self.name);
        } else {
            let starts_command = Takes::CommandAfter(self.args.operands.len());
            self.flags_ended |= self.args.verb.is_some_and(|verb| verb.takes == starts_command);
            self.args.operands.push(word.into());
        }
    }

    fn take_flag(&mut self, word: &str) {
        let (typed, value) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let is_typed = |flag: &&Flag| match typed.strip_prefix("--") {
            Some(long) => long == flag.long,
            None => flag.short.is_some_and(|short| typed == format!("-{short}")),
        };
        match self.flags().find(is_typed) {
            Some(flag) if flag.value.is_some() => {
                self.open_flag = Some(flag);
                value.into_iter().for_each(|value| self.take(value));
            }
            None if word == "--" => self.flags_ended = true,
            None if ["", "screen"].contains(&&*self.name) && !word.starts_with("--") => {
                self.screen_flag = Some(word.into())
            }
            _ => {}
        }
    }

    /// It starts no server, and asks no other host.
    fn harnesses(&self) -> Vec<Info> {
        let ask = || Context::new(&self.args).ok()?.try_connect(Wants::Control).ok()??.list().ok();
        (!self.args.has("host")).then(ask).flatten().unwrap_or_default()
    }
}

/// A line that says `words`, `files` or `commands`, and for words a line for each, with a tab
/// before its description.
fn complete(words: &[String]) -> String {
    let (mut line, mut offers) = (Line::default(), String::new());
    let Some((current, before)) = words.split_last() else { return offers };
    before.iter().for_each(|word| line.take(word));
    let (mut lead, mut start) = ("", current.as_str());
    match current.find('=') {
        Some(0) if line.open_flag.is_some() => start = &current[1..],
        Some(at) if current.starts_with("--") && !line.flags_ended => {
            (lead, start) = current.split_at(at + 1);
            line.take(&lead[..at]);
        }
        _ => {}
    }
    let kind = offer(&line, start, &mut |word, about| {
        let entry = format!("\n{lead}{word}\t");
        if word.starts_with(start) && text::inert(word) == word && !offers.contains(&entry) {
            _ = write!(offers, "{entry}{}", text::inert(about));
        }
    });
    format!("{kind}{offers}\n")
}

fn offer(line: &Line, start: &str, add: &mut dyn FnMut(&str, &str)) -> &'static str {
    let (verb, operands) = (line.args.verb, line.args.words());
    if let Some(flag) = line.open_flag {
        let choices: &[&str] = match (flag.long, flag.value.unwrap_or_default()) {
            (_, "PATH" | "DIR" | "FILE") => return "files",
            ("kind", _) => &KINDS,
            ("runner", _) => &["script", "pytest", "cargo"],
            ("prefix", _) => &["C-a", "C-b", "none"],
            ("key", _) => &["Enter", "Escape", "Tab", "Up", "Down", "Left", "Right", "C-c", "C-d"],
            _ => &[],
        };
        choices.iter().for_each(|choice| add(choice, flag.long));
    } else if start.starts_with('-') && !line.flags_ended {
        line.flags().for_each(|flag| add(&format!("--{}", flag.long), flag.help));
    } else if let Some(flag) = &line.screen_flag {
        if !flag.ends_with(['r', 'R', 'x', 'd', 'D', 'S']) {
            return "files";
        }
        for info in line.harnesses().iter().filter(|info| info.is_running()) {
            add(info.label.as_ref().unwrap_or(&info.name), &table::command_line(info));
        }
    } else if let Some(verb) = verb.filter(|_| args::family(&line.name).is_empty()) {
        return offer_operand(line, verb, &operands, add);
    } else {
        offer_verbs(&line.name, add);
    }
    "words"
}

/// The words that can follow `typed` in a verb's name.
fn offer_verbs(typed: &str, add: &mut dyn FnMut(&str, &str)) {
    let typed = if typed.is_empty() { String::new() } else { format!("{typed} ") };
    for verb in verbs() {
        // A short alias is quicker to type than to complete.
        let names = verb.names().filter(|name| *name == verb.name || name.starts_with("project "));
        for rest in names.filter_map(|name| name.strip_prefix(&typed)) {
            match rest.split_once(' ') {
                Some((first, _)) => add(first, &args::family(first).join(", ")),
                None => add(rest, verb.summary),
            }
        }
    }
}

fn offer_operand(
    line: &Line,
    verb: &Verb,
    operands: &[String],
    add: &mut dyn FnMut(&str, &str),
) -> &'static str {
    let first = verb.operands.split(' ').next().unwrap_or_default();
    let is_due = operands.is_empty() || first.contains("...");
    match (verb.takes, first.trim_matches(['[', ']', '.'])) {
        (Takes::CommandAfter(count), _) if operands.len() == count => return "commands",
        (Takes::CommandAfter(count), _) if operands.len() > count => return "files",
        (Takes::Anything, "ARG") => return "files",
        (_, "VERB") => offer_verbs(&operands.join(" "), add),
        (_, "SHELL") if is_due => SCRIPTS.iter().for_each(|(shell, _)| add(shell, "shell")),
        (_, "NAME") if is_due => {
            for info in line.harnesses().iter().filter(|info| !operands.contains(&info.name)) {
                add(&info.name, &format!("{}: {}", info.state, table::command_line(info)));
            }
        }
        (_, "PROJECT") if is_due => {
            let infos = line.harnesses();
            infos.iter().flat_map(|info| &info.project).for_each(|name| add(name, "project"));
        }
        _ => {}
    }
    "words"
}
