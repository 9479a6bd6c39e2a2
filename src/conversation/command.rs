//! An agent's command line, taken apart so that it can be put together for a later run. No I/O.

use std::iter::Peekable;
use std::slice::Iter;

use super::agent::Agent;
use super::flags::{Flags, Takes};
use crate::config::bytes::Bytes;
use crate::protocol::Conversation;
use crate::text::has_word;

/// Whether this command holds a conversation on its terminal that a later run can resume.
pub fn is_agent(argv: &[Bytes]) -> bool {
    Command::parse(argv).is_some()
}

/// Every agent's ids are UUIDs. Nothing else is taken from a file, or given as an argument.
pub fn is_id(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// A flag with its values, as they were written.
struct Flag {
    name: String,
    words: Vec<Bytes>,
}

impl Flag {
    fn value(&self) -> Option<String> {
        let attached = || self.words[0].text()[self.name.len()..].trim_start_matches('=').into();
        let value: String = self.words.get(1).map_or_else(attached, |word| word.text().into());
        (!value.is_empty()).then_some(value)
    }
}

pub struct Command {
    pub(super) agent: Agent,
    original: Vec<Bytes>,
    /// How many of those words name the agent.
    program_words: usize,
    flags: Vec<Flag>,
    /// The first prompt; for Codex, also `resume` or `fork` with its id.
    operands: Vec<Bytes>,
}

type Words<'a> = Peekable<Iter<'a, Bytes>>;

fn is_flag(word: &Bytes) -> bool {
    word.0.len() > 1 && word.0[0] == b'-'
}

impl Command {
    pub fn parse(argv: &[Bytes]) -> Option<Self> {
        let (agent, program_words) = Agent::of(argv)?;
        let mut command =
            Self { agent, original: argv.into(), program_words, flags: vec![], operands: vec![] };
        let known = Flags::of(agent);
        let mut words = argv[program_words..].iter().peekable();
        while let Some(word) = words.next() {
            if word.0 == b"--" {
                command.operands.extend(words.by_ref().cloned());
            } else if word.0.starts_with(b"--") {
                let name = word.text().split('=').next()?.to_owned();
                command.take_flag(name, word.clone(), &mut words);
            } else if is_flag(word) {
                command.take_letters(&word.0[1..], &mut words);
            } else if command.operands.is_empty() && has_word(known.other_commands, &word.text()) {
                return None;
            } else {
                command.operands.push(word.clone());
            }
        }
        command.flags.iter().all(|flag| !has_word(known.other_uses, &flag.name)).then_some(command)
    }

    /// `-yd` is two flags, and `-mfast` is one with its value.
    fn take_letters(&mut self, letters: &[u8], words: &mut Words) {
        for (at, &letter) in letters.iter().enumerate() {
            let name = Bytes(vec![b'-', letter]).text().into_owned();
            let is_switch = Flags::of(self.agent).takes(&name) == Takes::Nothing;
            if !is_switch || letters.get(at + 1).is_none_or(|&next| next == b'=') {
                return self.take_flag(name, Bytes([b"-", &letters[at..]].concat()), words);
            }
            self.flags.push(Flag { words: vec![Bytes::of(&name)], name });
        }
    }

    fn take_flag(&mut self, name: String, word: Bytes, words: &mut Words) {
        let has_value = word.text().len() > name.len();
        let mut taken = vec![word];
        let mut take_if = |fits: &dyn Fn(&Bytes) -> bool| words.next_if(|word| fits(word)).cloned();
        match Flags::of(self.agent).takes(&name) {
            _ if has_value => {}
            Takes::Nothing if self.agent == Agent::Gemini => {
                taken.extend(take_if(&|word| has_word("true false", &word.text())));
            }
            Takes::Nothing => {}
            Takes::One => taken.extend(take_if(&|_| true)),
            Takes::Optional => taken.extend(take_if(&|word| !is_flag(word))),
            Takes::Many => taken.extend(std::iter::from_fn(|| take_if(&|word| !is_flag(word)))),
            // A guess: a prompt has spaces, and a value seldom does.
            Takes::Unknown => {
                taken.extend(take_if(&|word| !is_flag(word) && !word.0.contains(&b' ')));
            }
        }
        self.flags.push(Flag { name, words: taken });
    }

    fn flags_among(&self, list: &'static str) -> impl Iterator<Item = &Flag> {
        self.flags.iter().filter(move |flag| has_word(list, &flag.name))
    }

    /// Whether the two start the same work, whatever their other flags are.
    pub fn has_same_task(&self, other: &Self) -> bool {
        let task = |command: &Self| -> Vec<Bytes> {
            let known = Flags::of(command.agent);
            let flags =
                command.flags_among(known.choosing).chain(command.flags_among(known.prompting));
            flags.flat_map(|flag| &flag.words).chain(&command.operands).cloned().collect()
        };
        self.agent == other.agent && task(self) == task(other)
    }

    pub fn has_prompt(&self) -> bool {
        let mut prompts = self.flags_among(Flags::of(self.agent).prompting);
        !self.operands.is_empty() || prompts.next().is_some()
    }

    pub fn is_for(&self, conversation: &Conversation) -> bool {
        conversation.agent == self.agent.name()
    }

    /// The command of a later run: the same flags and no prompt, in this conversation or a new one.
    pub fn again(&self, id: Option<&str>) -> Self {
        let id = id.filter(|id| is_id(id));
        let known = Flags::of(self.agent);
        let is_kept = |flag: &&Flag| {
            // Without a name, it would make another worktree than the conversation's.
            let is_new_worktree = has_word("-w --worktree", &flag.name) && flag.value().is_none();
            !(has_word(known.choosing, &flag.name)
                || has_word(known.prompting, &flag.name)
                || is_new_worktree && id.is_some())
        };
        let mut argv = self.original[..self.program_words].to_vec();
        argv.extend(self.flags.iter().filter(is_kept).flat_map(|flag| flag.words.clone()));
        if let Some(id) = id {
            let resume = if self.agent == Agent::Codex { "resume" } else { "--resume" };
            argv.extend([resume, id].map(Bytes::of));
        }
        // Only a flag that lacks its value can make these words read otherwise.
        Self::parse(&argv).unwrap_or(Self {
            original: argv,
            flags: vec![],
            operands: vec![],
            ..*self
        })
    }

    /// The words to run, and the id that the run's traces will carry: `fresh_id`, unless Gemini is
    /// told of a conversation already. If that is not by its id, nothing can be traced.
    pub fn traced(&self, fresh_id: String) -> (Vec<Bytes>, Option<String>) {
        let mut argv = self.original.clone();
        if self.agent != Agent::Gemini {
            return (argv, Some(fresh_id));
        }
        if let Some(flag) = self.flags_among(Flags::of(self.agent).choosing).last() {
            return (argv, flag.value().filter(|value| is_id(value)));
        }
        let at = self.program_words;
        argv.splice(at..at, ["--session-id", &fresh_id].map(Bytes::of));
        (argv, Some(fresh_id))
    }

    pub fn argv(&self) -> &[Bytes] {
        &self.original
    }
}

#[cfg(test)]
mod tests;
