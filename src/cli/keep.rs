//! `keep`.

use crate::cmdline::{Args, Context, Flag, Takes, Verb, output};
use crate::error::Result;
use crate::protocol::request::Keep;
use crate::text;

pub const KEEP: Verb = Verb::new("keep", "Have a session come back after a reboot", keep)
    .operands("[NAME]", Takes::Between(0, 1))
    .details(
        "Its windows, their commands and their history are stored on disk.\n\
         Inside a harness, NAME is that one.",
    )
    .flags(&[Flag::switch("undo", "Delete what is stored; its programs go on")]);

fn keep(args: &Args) -> Result<u8> {
    let context = Context::new(args)?;
    let name = args.words().pop().or_else(|| context.enclosing());
    let name = name.ok_or_else(|| args.misuse("`keep` needs a NAME outside a harness"))?;
    let undo = args.has("undo");
    let answer = context.connect_for_kept(&name)?.call_with_json(&Keep { name, undo })?;
    if let Some(warning) = &answer.reply.warning {
        output::note(warning);
    }
    if args.json() {
        return output::json(&answer.json).map(|()| 0);
    }
    let session = text::inert(answer.reply.info.session_name());
    output::print(format!("{session}: {}\n", if undo { "no longer kept" } else { "kept" }))?;
    Ok(0)
}
