//! Reading activity off a terminal's title and screen, for programs that do not report it.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::reading::Reading;
use crate::config::alerts::Rule;
use crate::limits::TURN_WORK;
use crate::pattern::{Pattern, Scan, Step};
use crate::protocol::activity::{Kind, Source, State};
use crate::text;

const BUILT_IN: &str = include_str!("rules.toml");
const LOOK_WORK: usize = TURN_WORK / 2;
const MESSAGE_COLS: usize = 200;

/// What there is to look at. What is `None` or empty matches no rule.
pub struct Sight<'a> {
    pub program: Option<&'a str>,
    pub title: Option<&'a str>,
    /// The cursor's row, while the program waits for a line.
    pub prompt: Option<&'a str>,
    /// The screen's last rows. Few looks need them.
    pub rows: &'a dyn Fn() -> Vec<String>,
}

/// The look has run out of work. Another will get further, since regexes stay compiled.
pub struct Unfinished;

#[derive(Default)]
pub struct Rules {
    users: Vec<Rule>,
    /// In the order in which they are tried. Made when first needed.
    all: Vec<Matcher>,
}

struct Matcher {
    state: State,
    kind: Option<Kind>,
    message: Option<String>,
    program: Option<String>,
    title: Option<Regex>,
    screen: Option<Regex>,
    unless_below: Option<Regex>,
    prompt: Option<Regex>,
}

struct Regex {
    source: String,
    compiled: Option<Box<Pattern>>,
}

impl Regex {
    fn matches(&mut self, text: &str, left: &mut usize) -> Result<bool, Unfinished> {
        if self.compiled.is_none() && *left > 0 {
            self.compiled = Pattern::if_small(&self.source).map(Box::new);
            *left = left.saturating_sub(self.compiled.as_ref().map_or(0, |it| it.compile_work()));
        }
        let Some(pattern) = self.compiled.as_mut().filter(|_| *left > 0) else {
            return if *left > 0 { Ok(false) } else { Err(Unfinished) };
        };
        match pattern.next_match(&mut Scan::default(), text.as_bytes(), left) {
            Step::Found(_) => Ok(true),
            Step::Done => Ok(false),
            Step::Paused => Err(Unfinished),
        }
    }

    fn last_in(&mut self, rows: &[String], left: &mut usize) -> Result<Option<usize>, Unfinished> {
        for (at, row) in rows.iter().enumerate().rev() {
            if self.matches(row, left)? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }
}

impl Matcher {
    fn new(rule: Rule) -> Option<Self> {
        let regex = |source: Option<String>| source.map(|source| Regex { source, compiled: None });
        Some(Self {
            state: State::parse(&rule.state)?,
            kind: rule.kind.as_deref().and_then(Kind::parse),
            message: rule.message,
            program: rule.program,
            title: regex(rule.title),
            screen: regex(rule.screen),
            unless_below: regex(rule.unless_below),
            prompt: regex(rule.prompt),
        })
    }

    /// A title beats the screen, but not one that says idle: agents keep that up under a dialog.
    fn rank(&self) -> (bool, bool) {
        (self.state == State::Idle, self.title.is_none())
    }

    fn read(
        &mut self,
        sight: &Sight,
        rows: &LazyCell<Vec<String>, &dyn Fn() -> Vec<String>>,
        left: &mut usize,
    ) -> Result<Option<Reading>, Unfinished> {
        if self.program.is_some() && self.program.as_deref() != sight.program {
            return Ok(None);
        }
        for (regex, text) in [(&mut self.title, sight.title), (&mut self.prompt, sight.prompt)] {
            if let Some(regex) = regex
                && !text.map_or(Ok(false), |text| regex.matches(text, left))?
            {
                return Ok(None);
            }
        }
        let (source, place, regex, row) = match (&mut self.screen, &self.prompt, &self.title) {
            (Some(screen), ..) => {
                let Some(at) = screen.last_in(rows, left)? else { return Ok(None) };
                if let Some(regex) = &mut self.unless_below
                    && regex.last_in(&rows[at + 1..], left)?.is_some()
                {
                    return Ok(None);
                }
                (Source::Screen, "a row", &*screen, Some(rows[at].as_str()))
            }
            (None, Some(prompt), _) => (Source::Screen, "the cursor's row", prompt, sight.prompt),
            (None, None, Some(title)) => (Source::Title, "the title", title, None),
            (None, None, None) => return Ok(None),
        };
        // A dialog's frame and marks are no part of what it says.
        let row = row.map(|row| row.trim_matches(|c| " │┃|●❯✕".contains(c)));
        Ok(Some(Reading {
            kind: self.kind,
            message: self.message.clone().or(row.map(|row| text::cut(row, MESSAGE_COLS))),
            ..Reading::new(self.state, source, format!("{place} matches '{}'", regex.source))
        }))
    }
}

impl Rules {
    pub fn new(users: Vec<Rule>) -> Self {
        Self { users, all: Vec::new() }
    }

    /// What the first rule that applies says.
    pub fn read(&mut self, sight: &Sight) -> Result<Option<Reading>, Unfinished> {
        if self.all.is_empty() {
            if self.users.is_empty() && sight.title.is_none() && sight.prompt.is_none() {
                return Ok(None);
            }
            let built_in: BTreeMap<String, Vec<Rule>> =
                toml::from_str(BUILT_IN).expect("a test reads them");
            let rules = self.users.iter().cloned().chain(built_in.into_values().flatten());
            self.all = rules.filter_map(Matcher::new).collect();
            self.all.sort_by_key(Matcher::rank);
        }
        let (rows, mut left) = (LazyCell::new(sight.rows), LOOK_WORK);
        self.all.iter_mut().find_map(|it| it.read(sight, &rows, &mut left).transpose()).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(rules: &mut Rules, title: &str, screen: &str, prompt: &str) -> String {
        let rows = || screen.lines().map(String::from).collect();
        let sight =
            Sight { program: Some("node"), title: Some(title), prompt: Some(prompt), rows: &rows };
        let reading = (0..9).find_map(|_| rules.read(&sight).ok()).unwrap();
        let tell = |it: Reading| format!("{} {}", it.state.name(), it.message.unwrap_or_default());
        reading.map(tell).unwrap_or_default().trim().into()
    }

    #[test]
    fn the_rules_that_are_built_in_know_three_agents_and_common_questions() {
        let rules = &mut Rules::default();
        for (title, screen, prompt, meant) in [
            ("◇  Ready (work)   ", "", "", "idle"),
            ("✦  Working… (work)", "│ ● 1. Allow once │", "", "working"),
            ("✋  Action Required", "│ Allow execution? │", "", "blocked Allow execution?"),
            ("◇  Ready (w)", " │ ● 1. Trust folder │", "", "blocked 1. Trust folder"),
            ("◇  Ready (w)", "✦ hi\n✕ [API Error: no]", "", "error [API Error: no]"),
            ("◇  Ready (w)", "✕ [API Error: no]\n✦ hi", "", "idle"),
            ("[ . ] Action Required | work", "", "", "blocked"),
            ("⠹ work", "", "", "working"),
            ("◐ Topic", "", "", "working"),
            ("✳ Topic", " Do you want to proceed?", "", "blocked Do you want to proceed?"),
            ("✳ Topic", "● I can.\n  Do you want to proceed?\n❯ 1. do", "", "idle"),
            ("notes", "Do you want to proceed?", "", ""),
            ("~/Action Required", "", "", ""),
            ("", "", "[sudo] password for me:", "blocked [sudo] password for me:"),
            ("", "", "Go on? [Y/n]", "blocked Go on? [Y/n]"),
            ("", "", "(yes/no/[fingerprint])?", "blocked (yes/no/[fingerprint])?"),
            ("", "", "checking password: ok", ""),
        ] {
            assert_eq!(read(rules, title, screen, prompt), meant, "{title} {screen} {prompt}");
        }
    }

    #[test]
    fn a_user_s_screen_rule_beats_only_a_title_that_says_idle() {
        let rule = |program: &str, state: &str| Rule {
            program: Some(program.into()),
            screen: Some("^Pick".into()),
            state: state.into(),
            ..Rule::default()
        };
        let rules = &mut Rules::new(vec![rule("vim", "error"), rule("node", "blocked")]);
        assert_eq!(read(rules, "✳ Topic", "Pick one", ""), "blocked Pick one");
        assert_eq!(read(rules, "◐ Topic", "Pick one", ""), "working");
    }
}
