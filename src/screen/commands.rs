//! `-X` and `-Q`: the commands of screen's that scripts use.

use super::call::Call;
use super::escapes;
use super::refusals::{about_windows, not_offered};
use super::session::{Session, window_title};
use super::sessions::Sessions;
use crate::client::Client;
use crate::cmdline::output;
use crate::config::bytes::Bytes;
use crate::error::{Code, Context, Error, Result};
use crate::protocol::request::{Capture, Lines, Logs, Remove, SendBreak, SendInput, Stop};
use crate::protocol::{Info, Provenance};
use crate::text;

const OFFERED: &str = "use quit, kill, stuff TEXT, hardcopy [-h] [FILE], detach, eval, select, windows, title, number";
const ABOUT_WINDOWS: [&str; 10] =
    ["screen", "split", "focus", "only", "remove", "resize", "layout", "next", "prev", "other"];

enum Command {
    /// Ends every window.
    Quit,
    Kill,
    Detach,
    Break,
    Stuff(Bytes),
    Hardcopy {
        history: bool,
        file: Bytes,
    },
    Select(String),
    Windows,
    Number,
    Title,
}

pub fn run(call: &Call) -> Result<u8> {
    let words: Vec<Vec<u8>> =
        call.flags.operands.iter().map(|word| escapes::expand(word.as_encoded_bytes())).collect();
    // All are read first, so that an `eval` is refused whole, not carried out by half.
    let commands = match words.split_first() {
        Some((first, lines)) if first == b"eval" && !lines.is_empty() => {
            lines.iter().map(|line| parse(&escapes::split(line)?)).collect::<Result<_>>()?
        }
        _ => vec![parse(&words)?],
    };
    let mut sessions = Sessions::find(call)?;
    sessions.prefer_enclosing(call);
    if let Some(name) = &call.flags.name
        && commands.iter().any(|command| matches!(command, Command::Quit | Command::Kill))
    {
        // screen would end `web2` when asked to end a `web` that has gone.
        sessions.keep(|session| session.is_named(name), "only its whole name ends it");
    }
    let (mut client, session) = sessions.only(call)?;
    let info = call.window_in(&session)?;
    for command in &commands {
        if let Command::Select(window) = command
            && window != "."
            && session.window(window, "select")?.name != info.name
        {
            return Err(about_windows(&format!("select {window}")));
        }
    }
    for command in &commands {
        carry_out(command, &mut client, &session, info)?;
    }
    Ok(0)
}

fn parse(words: &[Vec<u8>]) -> Result<Command> {
    let words: Vec<&[u8]> = words.iter().map(Vec::as_slice).collect();
    let hardcopy = |history, file: &[&[u8]]| {
        let file = file.first().copied().unwrap_or(b"hardcopy.0");
        Command::Hardcopy { history, file: Bytes(file.into()) }
    };
    Ok(match words[..] {
        [] => return Err(Error::new(Code::BadRequest, "-X and -Q need a command").next(OFFERED)),
        [b"quit"] => Command::Quit,
        [b"kill"] => Command::Kill,
        [b"detach" | b"pow_detach"] => Command::Detach,
        [b"break"] | [b"break", _] => Command::Break,
        [b"stuff", text] => Command::Stuff(Bytes(text.into())),
        [b"stuff", ..] => {
            return Err(Error::new(Code::BadRequest, "`stuff` takes one argument")
                .next(r"quote the text: stuff 'two words\n'"));
        }
        [b"hardcopy", b"-h"] | [b"hardcopy", b"-h", _] => hardcopy(true, &words[2..]),
        [b"hardcopy"] | [b"hardcopy", _] => hardcopy(false, &words[1..]),
        [b"select", window] => Command::Select(String::from_utf8_lossy(window).into()),
        [b"windows"] => Command::Windows,
        [b"number"] => Command::Number,
        [b"title"] => Command::Title,
        [name, ..] => {
            let line = text::cut(&String::from_utf8_lossy(&words.join(&b' ')), 60);
            let is_about_windows = ABOUT_WINDOWS.iter().any(|known| known.as_bytes() == name);
            return Err(if is_about_windows {
                about_windows(&line)
            } else {
                not_offered(&line, OFFERED)
            });
        }
    })
}

fn carry_out(command: &Command, client: &mut Client, session: &Session, info: &Info) -> Result<()> {
    let name = info.name.clone();
    let title = |info| text::inert(&window_title(info));
    match command {
        Command::Quit | Command::Kill if info.provenance != Provenance::Scratch => {
            client.call(&Stop { name, timeout_ms: None }).map(drop)
        }
        Command::Kill => client.call(&Remove { name, ..Remove::default() }).map(drop),
        Command::Quit => {
            // This process may run in `info`, and end with it.
            let others = session.windows.iter().filter(|other| other.name != name);
            let remove = |it: &Info| Remove { name: it.name.clone(), ..Remove::default() };
            let outcomes = client.call_all(others.chain([info]).map(remove))?;
            output::first_error(outcomes.into_iter().filter_map(Result::err).collect())
        }
        Command::Detach => session.detach(client),
        Command::Break => client.call(&SendBreak { name }).map(drop),
        Command::Stuff(text) => {
            let request = SendInput { name, text: text.clone(), raw: true, ..SendInput::default() };
            client.call(&request).map(drop)
        }
        Command::Hardcopy { history, file } => hardcopy(client, info, *history, file),
        Command::Select(_) => Ok(()),
        Command::Windows => {
            let numbered = |info| format!("{} {}", session.number_of(info), title(info));
            output::print(session.windows.iter().map(numbered).collect::<Vec<_>>().join("  "))
        }
        Command::Number => output::print(format!("{} ({})", session.number_of(info), title(info))),
        Command::Title => output::print(title(info)),
    }
}

/// As in screen, blank rows are written too, and the path counts from where the session started.
fn hardcopy(client: &mut Client, info: &Info, history: bool, file: &Bytes) -> Result<()> {
    let screen = client.call(&Capture { name: info.name.clone(), ..Capture::default() })?.text;
    let mut copy = if history {
        let logs = Logs { name: info.name.clone(), lines: Some(Lines::All), ..Logs::default() };
        client.read_logs(logs)?.0
    } else {
        screen.clone().into_bytes()
    };
    copy.resize(copy.len() + info.rows.saturating_sub(screen.lines().count()), b'\n');
    let path = info.workdir.path().join(file.path());
    let failed = || format!("cannot write {}", path.display());
    std::fs::write(&path, copy).or_next(Code::BadRequest, failed, "give a file that you can write")
}
