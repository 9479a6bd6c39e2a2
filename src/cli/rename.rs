//! `rename`.

use crate::cmdline::{Accepts, Args, Context, Flag, Takes, Verb, full_name, output};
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
    let session = args.has("session");
    let accepts = if session { Accepts::SESSION } else { Accepts::NAME };
    let context = Context::new(args)?;
    let mut client = context.connect_for_kept(&words[0])?;
    let name = full_name(&context, &mut client, &words[0], accepts)?;
    let answer = client.call_with_json(&Rename { name, label: words.remove(1), session })?;
    if args.json() {
        output::json(&answer.json)?;
    }
    Ok(0)
}
