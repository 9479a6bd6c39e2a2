//! The agents whose conversations can be resumed, and how to tell one in a command line.

use crate::config::bytes::Bytes;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
}

const ALL: [Agent; 3] = [Agent::Claude, Agent::Codex, Agent::Gemini];

impl Agent {
    /// Of its program, and in a `Conversation`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    fn package(self) -> &'static str {
        match self {
            Self::Claude => "@anthropic-ai/claude-code",
            Self::Codex => "@openai/codex",
            Self::Gemini => "@google/gemini-cli",
        }
    }

    /// Whether this is its program, or the script in its package.
    fn is_at(self, path: &str) -> bool {
        let file = file_name(path);
        let is_script = ["cli.js", "index.js", &format!("{}.js", self.name())].contains(&file);
        file.strip_suffix(".exe").unwrap_or(file) == self.name()
            || is_script && path.contains(&format!("{}/", self.package()))
    }

    /// As `npx` takes it, with or without a version.
    fn is_named_by(self, word: &str) -> bool {
        let version = word.strip_prefix(self.package());
        word == self.name() || version.is_some_and(|it| it.is_empty() || it.starts_with('@'))
    }

    /// The agent that a command runs, and how many words come before the agent's own arguments.
    pub fn of(argv: &[Bytes]) -> Option<(Self, usize)> {
        let word = |at: usize| argv.get(at).map(Bytes::text);
        let skip = |from: usize, is_skipped: fn(&str) -> bool| {
            (from..argv.len()).find(|&at| !is_skipped(&argv[at].text()))
        };
        let is_flag = |word: &str| word.starts_with('-');
        let mut at = 0;
        if file_name(&word(0)?) == "env" {
            at = skip(1, |word| word.contains('='))?;
        }
        let (at, matches): (_, fn(Self, &str) -> bool) = match file_name(&word(at)?) {
            "node" | "nodejs" | "bun" => (skip(at + 1, is_flag)?, Self::is_at),
            "npx" | "pnpx" | "bunx" => (skip(at + 1, is_flag)?, Self::is_named_by),
            "pnpm" | "yarn" if word(at + 1)? == "dlx" => {
                (skip(at + 2, is_flag)?, Self::is_named_by)
            }
            _ => (at, Self::is_at),
        };
        let program = word(at)?;
        ALL.into_iter().find(|&agent| matches(agent, &program)).map(|agent| (agent, at + 1))
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
