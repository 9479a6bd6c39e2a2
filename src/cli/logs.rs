//! `logs`.

use serde_json::json;

use crate::cmdline::{Args, Context, Flag, Takes, Verb, lines_flag, output};
use crate::config::bytes::Bytes;
use crate::error::Result;
use crate::protocol::request::{Lines, Logs};

pub const LOGS: Verb = Verb::new("logs", "Print a harness's history and screen as text", logs)
    .operands("NAME", Takes::Between(1, 1))
    .flags(&[
        Flag::valued("lines", "N|all", "How many of the last lines; 200 by default").short('n'),
        Flag::switch("follow", "Go on until it exits, and return its status").short('f'),
        Flag::switch("ansi", "Keep colours and attributes"),
    ]);

fn logs(args: &Args) -> Result<u8> {
    let name = args.words().remove(0);
    let lines = lines_flag(args)?.map(Lines::Last);
    let mut client = Context::new(args)?.connect_for(&name)?;
    let request =
        Logs { name, lines, ansi: args.has("ansi"), stream: true, follow: args.has("follow") };
    let close = if args.json() {
        let (text, close) = client.read_logs(request)?;
        output::json(&json!({ "name": close.name, "text": Bytes(text) }))?;
        close
    } else {
        client.call(&request)?;
        client.read_stream(|piece| output::print(piece))?
    };
    if close.line > 0 {
        output::note(&format!(
            "{} lines left history before they could be read; `run --log` or `run --wait` loses none",
            close.line
        ));
    }
    Ok(close.code.unwrap_or(0) as u8)
}
