//! `skills install`.

use serde_json::{Value, json};

use crate::cmdline::{Args, Flag, Verb, output};
use crate::error::{Code, Error, Result};
use crate::sys::account;
use crate::text;
use crate::workbench::root::Root;
use crate::workbench::skills::{self, Outcome, SkillFile};

pub const INSTALL: Verb = Verb::new(
    "skills install",
    "Give coding agents scratchpad, supervise and test-harness",
    install,
)
.flags(&[
    Flag::switch("user", "Install in the home folder, for every project"),
    Flag::switch("force", "Replace files that were edited"),
])
.details(
    "For Claude Code (/NAME), Codex ($NAME), Gemini CLI and Crush. Each is marked to\n\
             be used only when you name it, but Gemini CLI does not heed that mark.",
);

fn install(args: &Args) -> Result<u8> {
    let homeless = || Error::new(Code::BadRequest, "there is no home folder").next("set HOME");
    let base = match args.has("user") {
        true => account::home().ok_or_else(homeless)?,
        false => Root::find()?.path,
    };
    let files = skills::install(&base, args.has("force"))?;
    if files.iter().any(|file| file.outcome == Outcome::Kept) {
        output::note("edited files were kept; --force replaces them");
    }
    let record = |file: &SkillFile| {
        let path = file.path.to_string_lossy();
        json!({ "skill": file.skill, "path": path, "status": file.outcome.word() })
    };
    let line = |file: &SkillFile| {
        format!("{:9}  {}\n", file.outcome.word(), text::inert(&file.path.to_string_lossy()))
    };
    match args.json() {
        true => output::json(&files.iter().map(record).collect::<Value>())?,
        false => output::print(files.iter().map(line).collect::<String>())?,
    }
    Ok(0)
}
