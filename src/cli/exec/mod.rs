//! `exec`: one line in a harness's shell, with its output and its status.
//!
//! What is typed only has the shell read a script (`script.rs`), so no line editor sees the line.
//! The script prints a mark before the line's output and one after it. The server lends this client
//! the raw output meanwhile, and `link.rs` takes what is between the marks.

mod link;
mod marks;
mod printer;
mod prompt;
mod script;

use std::io::{Read, stdin};
use std::time::{Duration, Instant};

use self::link::{Link, Route};
use self::printer::Printer;
use self::script::Script;
use crate::client::within;
use crate::cmdline::{Accepts, Args, Context, Flag, Takes, Verb, connect_to, time_flag};
use crate::config::paths::Paths;
use crate::error::{Code, Context as _, Error, Result};
use crate::limits::EXEC_LINE_BYTES;
use crate::protocol::reply::Shell;

/// How long a shell has to take up the script.
const START_PATIENCE: Duration = Duration::from_secs(10);

pub const EXEC: Verb = Verb::new("exec", "Run a line in a harness's shell", exec)
    .operands("NAME LINE|-", Takes::Between(2, 2))
    .details(
        "Prints that command's output alone, and returns its status. The shell keeps its\n\
         folder, variables and functions. It must be sh, bash, zsh or fish, and at its\n\
         prompt. - reads LINE from stdin.",
    )
    .flags(&[
        Flag::valued("timeout", "TIME", "Stop waiting after this long, with exit code 124"),
        Flag::switch("ansi", "Keep colours and other escape sequences"),
    ]);

fn exec(args: &Args) -> Result<u8> {
    let name = args.words().remove(0);
    let line = line_of(args)?;
    let timeout_ms = time_flag(args, "timeout")?;
    let deadline = timeout_ms.map(|ms| Instant::now() + Duration::from_millis(ms));
    let context = Context::new(args)?;
    let printer = Printer::new(args.json(), args.has("ansi"));
    let work = move || {
        let (client, name) = connect_to(&context, &name, Accepts::NAME)?;
        let mut link = Link::new(client, name, printer, deadline);
        let outcome = run(&mut link, &context.paths, &line);
        link.finish(outcome)
    };
    within(timeout_ms, work)
}

fn line_of(args: &Args) -> Result<Vec<u8>> {
    let mut line = args.operands[1].as_encoded_bytes().to_vec();
    if line == b"-" {
        line.clear();
        let read = stdin().take(EXEC_LINE_BYTES as u64 + 1).read_to_end(&mut line);
        read.or_next(Code::BadRequest, || "cannot read stdin".into(), "pipe the line in")?;
    }
    if line.len() > EXEC_LINE_BYTES || line.contains(&0) {
        let message = format!("a line cannot hold a NUL, or more than {EXEC_LINE_BYTES} bytes");
        return Err(Error::usage(message).next("put the data in a file, and have the line read it"));
    }
    Ok(line)
}

fn run(link: &mut Link, paths: &Paths, line: &[u8]) -> Result<u8> {
    let shell = prompt::clear(link)?;
    link.after_start = Route::Printer;
    if let Some(status) = run_script(link, paths, &shell, Some(line))? {
        return Ok(status);
    }
    // The shell has dropped the script, as at Ctrl-C, or has left. So a prompt has followed the
    // output, and only the shell that is there now knows the status.
    let shell = prompt::await_return(link)?;
    link.route = Route::Nowhere;
    link.after_start = Route::Nowhere;
    let status = run_script(link, paths, &shell, None)?;
    prompt::await_return(link)?;
    link.drop_prompt();
    Ok(status.unwrap_or(1))
}

/// `None` if the shell did not come to its end. With no line, it only tells the last status.
fn run_script(
    link: &mut Link,
    paths: &Paths,
    shell: &Shell,
    line: Option<&[u8]>,
) -> Result<Option<u8>> {
    let (script, pulse) = Script::write(paths, link.token, shell, line)?;
    link.begin(pulse);
    link.type_in(script.typed.clone(), &[])?;
    let typed_at = Instant::now();
    while !link.has_started {
        let left = START_PATIENCE.checked_sub(typed_at.elapsed());
        link.advance(Some(left.ok_or_else(|| link.not_started())?))?;
    }
    // Its files are open, and should not outlive this process however that ends.
    drop(script);
    while link.status.is_none() && link.route != Route::Held {
        link.advance(None)?;
    }
    Ok(link.status)
}
