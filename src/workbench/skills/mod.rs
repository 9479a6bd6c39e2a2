//! `harness skills install`: the skills, where coding agents look for them.
//!
//! A file's last line holds a digest of the rest. So a file that an older harness wrote can be told
//! from one that somebody edited, with no record kept elsewhere.

use std::fs;
use std::path::{Path, PathBuf};

use super::files;
use crate::error::Result;
use crate::text;

const SKILLS: [(&str, &str); 3] = [
    ("scratchpad", include_str!("scratchpad.md")),
    ("supervise", include_str!("supervise.md")),
    ("test-harness", include_str!("test-harness.md")),
];
/// Claude Code reads the first, Codex and Gemini CLI the second, and Crush both.
const FOLDERS: [&str; 2] = [".claude/skills", ".agents/skills"];
/// Codex takes "only when asked" from here, and not from the front matter.
const CODEX_POLICY: &str = "policy:\n  allow_implicit_invocation: false\n";

const STAMP: &str = "harness skill format ";
const VERSION: u64 = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Written,
    Unchanged,
    /// Somebody edited it.
    Kept,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Written => "written",
            Self::Unchanged => "unchanged",
            Self::Kept => "kept",
        }
    }
}

pub struct SkillFile {
    pub skill: &'static str,
    pub path: PathBuf,
    pub outcome: Outcome,
    contents: String,
}

pub fn install(base: &Path, force: bool) -> Result<Vec<SkillFile>> {
    let mut planned = Vec::new();
    for folder in FOLDERS {
        for (skill, instructions) in SKILLS {
            for (name, contents) in [
                ("SKILL.md", stamped(instructions, "<!-- ", " -->")),
                ("agents/openai.yaml", stamped(CODEX_POLICY, "# ", "")),
            ] {
                let path = base.join(folder).join(skill).join(name);
                let outcome = decide(&path, &contents, force)?;
                planned.push(SkillFile { skill, path, outcome, contents });
            }
        }
    }
    for file in planned.iter().filter(|file| file.outcome == Outcome::Written) {
        let folder = file.path.parent().unwrap_or(base);
        fs::create_dir_all(folder).map_err(|error| files::cannot_write(folder, &error))?;
        files::replace(&file.path, file.contents.as_bytes())?;
    }
    Ok(planned)
}

fn stamped(body: &str, open: &str, close: &str) -> String {
    let digest = text::digest(body.as_bytes(), 16);
    format!("{body}\n{open}{STAMP}{VERSION} {digest}{close}\n")
}

fn decide(path: &Path, wanted: &str, force: bool) -> Result<Outcome> {
    let found = files::read(path).map_err(|error| files::cannot_write(path, &error))?;
    let Some(found) = found else { return Ok(Outcome::Written) };
    let found = String::from_utf8_lossy(&found);
    let (body, last_line) = found.trim_end().rsplit_once('\n').unwrap_or_default();
    let mut stamp = last_line.split_once(STAMP).unwrap_or_default().1.split(' ');
    if let Some(version) = stamp.next().and_then(|word| word.parse().ok())
        && version > VERSION
    {
        return Err(files::too_new(path, version, VERSION));
    }
    let untouched = stamp.next() == Some(&text::digest(body.as_bytes(), 16));
    Ok(match found == wanted {
        true => Outcome::Unchanged,
        false if untouched || force => Outcome::Written,
        false => Outcome::Kept,
    })
}
