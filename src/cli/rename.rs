//! `rename`.

use crate::cmdline::{Args, Context, Flag, Takes, Verb, output};
use crate::error::Result;
use crate::protocol::request::Rename;

pub const RENAME: Verb = Verb::new("rename", "Label a window or a session", rename)
    .operands("NAME TEXT", Takes::Between(2, 2))
    .details(
        "The label can then be used as a name, and the name goes on working.\n\
         An empty TEXT takes the label off.",
    )
    .flags(&[Flag::switch("session", "Label the session of NAME")]);

fn rename(args: &Args) -> Result<u8> {
    let mut words = args.words();
    let name = words.remove(0);
    let request = Rename { name, label: words.remove(0), session: args.has("session") };
    let answer = Context::new(args)?.connect_for(&request.name)?.call_with_json(&request)?;
    if args.json() {
        output::json(&answer.json)?;
    }
    Ok(0)
}
