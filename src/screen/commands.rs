//! `-X` and `-Q`: the commands of screen's that make sense with one window.

use super::call::{Call, is_only_window, window_title};
use super::escapes;
use super::refusals::{not_offered, one_window};
use super::sessions::{self, Sessions};
use crate::client::Client;
use crate::cmdline::output;
use crate::config::bytes::Bytes;
use crate::error::{Code, Context, Error, Result};
use crate::protocol::request::{Capture, Detach, Lines, Logs, Remove, SendInput, Stop};
use crate::protocol::{Info, Provenance};
use crate::text;

const OFFERED: &str = "use quit, kill, stuff TEXT, hardcopy [-h] [FILE], detach, eval, select, windows, title, number";
const ABOUT_WINDOWS: [&str; 10] =
    ["screen", "split", "focus", "only", "remove", "resize", "layout", "next", "prev", "other"];

enum Command {
    Quit,
    Detach,
    Stuff(Bytes),
    Hardcopy {
        history: bool,
        file: Bytes,
    },
    Select(String),
    /// Prints the window's title between these.
    Tell(&'static str, &'static str),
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
        && commands.iter().any(|command| matches!(command, Command::Quit))
    {
        // screen would end `web2` when asked to end a `web` that has gone.
        sessions.keep(|info| sessions::is_named(info, name), "only its whole name ends it");
    }
    let (mut client, info) = sessions.only(call)?;
    call.check_window(&info)?;
    for command in &commands {
        if let Command::Select(window) = command
            && !is_only_window(window, &info)
        {
            return Err(one_window(&format!("select {window}")));
        }
    }
    for command in &commands {
        carry_out(command, &mut client, &info)?;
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
        [b"quit" | b"kill"] => Command::Quit,
        [b"detach" | b"pow_detach"] => Command::Detach,
        [b"stuff", text] => Command::Stuff(Bytes(text.into())),
        [b"stuff", ..] => {
            return Err(Error::new(Code::BadRequest, "`stuff` takes one argument")
                .next(r"quote the text: stuff 'two words\n'"));
        }
        [b"hardcopy", b"-h"] | [b"hardcopy", b"-h", _] => hardcopy(true, &words[2..]),
        [b"hardcopy"] | [b"hardcopy", _] => hardcopy(false, &words[1..]),
        [b"select", window] => Command::Select(String::from_utf8_lossy(window).into()),
        [b"windows"] => Command::Tell("0 ", ""),
        [b"number"] => Command::Tell("0 (", ")"),
        [b"title"] => Command::Tell("", ""),
        [name, ..] => {
            let line = text::cut(&String::from_utf8_lossy(&words.join(&b' ')), 60);
            let is_about_windows = ABOUT_WINDOWS.iter().any(|known| known.as_bytes() == name);
            return Err(if is_about_windows {
                one_window(&line)
            } else {
                not_offered(&line, OFFERED)
            });
        }
    })
}

fn carry_out(command: &Command, client: &mut Client, info: &Info) -> Result<()> {
    let name = info.name.clone();
    match command {
        Command::Quit if info.provenance == Provenance::Scratch => {
            client.call(&Remove { name, ..Remove::default() }).map(drop)
        }
        Command::Quit => client.call(&Stop { name, timeout_ms: None }).map(drop),
        Command::Detach => client.call(&Detach { name }).map(drop),
        Command::Stuff(text) => {
            let request = SendInput { name, text: text.clone(), raw: true, ..SendInput::default() };
            client.call(&request).map(drop)
        }
        Command::Hardcopy { history, file } => hardcopy(client, info, *history, file),
        Command::Select(_) => Ok(()),
        Command::Tell(before, after) => {
            output::print(format!("{before}{}{after}", text::inert(&window_title(info))))
        }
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
