//! `NAME@HOST`: a command line that names harnesses on other machines is run there, as by `--host`.

mod spread;

use std::ffi::OsString;

use crate::client::{self, Wants};
use crate::cmdline::{self, Args, Context, Here, Verb, output};
use crate::config::file::Global;
use crate::error::{Error, Result};
use crate::hosts::Address;
use crate::protocol::Info;
use crate::remote;

/// The flag that takes a name, in `run`.
const NAMING_FLAG: &str = "in";
/// These say where things are on this machine.
const LOCAL_FLAGS: [&str; 2] = ["socket", "config"];

/// The names of a command line that are on one machine, as they are called there.
struct Group {
    host: Option<String>,
    names: Vec<String>,
}

/// How many of its first operands are names, going by how its help shows them.
fn name_count(verb: &Verb, args: &Args) -> usize {
    match verb.first_operand() {
        ("NAME" | "PROJECT", true) => args.operands.len(),
        ("NAME" | "PROJECT", false) => args.operands.len().min(1),
        _ => 0,
    }
}

/// `None` if all that it names is on this machine. Otherwise the exit code.
pub fn run(args: &Args) -> Result<Option<u8>> {
    let Some(verb) = args.verb.filter(|_| !args.has("help") && !args.has("version")) else {
        return Ok(None);
    };
    let mut names = args.words();
    names.truncate(name_count(verb, args));
    names.extend(args.text(NAMING_FLAG));
    if !names.iter().any(|name| name.contains('@')) {
        return Ok(None);
    }
    match &groups(args, &names)?[..] {
        [Group { host: None, .. }] => Ok(None),
        _ if verb.name == "up" => {
            Err(Error::usage("`up` reads the project's file in this folder, so it takes no @HOST")
                .next("use `harness start NAME@HOST`, or run `harness up` in its folder there"))
        }
        [group] => run_there(args, verb, group).map(Some),
        groups => {
            let part = |group: &Group| {
                spread::Part::new(group.host.clone(), &group.names, words(args, verb, group))
            };
            spread::run(args, verb.name, &groups.iter().map(part).collect::<Vec<_>>()).map(Some)
        }
    }
}

fn groups(args: &Args, names: &[String]) -> Result<Vec<Group>> {
    let context = Context::new(args)?;
    // Most verbs work whatever is wrong with the settings.
    let known = Global::read(&context.paths).settings.map(|it| it.hosts).unwrap_or_default();
    let (listed, here) = (listed_here(args, &context)?, Here::find(&context));
    let mut groups: Vec<Group> = Vec::new();
    for word in names {
        let is_here = here.has(word) || listed.iter().any(|info| is_called(info, word));
        let Address { name, host } =
            if is_here { Address::here(word) } else { Address::parse(word, &known) };
        match groups.iter_mut().find(|group| group.host == host) {
            Some(group) => group.names.push(name),
            None => groups.push(Group { host, names: vec![name] }),
        }
    }
    Ok(groups)
}

/// A server that does not answer must not hold a verb past its `--timeout`.
fn listed_here(args: &Args, context: &Context) -> Result<Vec<Info>> {
    let paths = context.paths.clone();
    let is_patience = args.verb.is_some_and(|verb| ["wait", "ask", "exec"].contains(&verb.name));
    let timeout_ms = cmdline::time_flag(args, "timeout")?.filter(|_| is_patience);
    client::within(timeout_ms, move || {
        let client = client::connect_to_look(&paths, Wants::Control)?;
        client.map_or(Ok(Vec::new()), |mut client| client.list())
    })
}

/// By any rule that a verb has, so that no word that means something here is taken for a host.
fn is_called(info: &Info, word: &str) -> bool {
    let session = word.rsplit_once(':').filter(|(_, number)| number.parse::<u32>().is_ok());
    let session = session.map_or(word, |(session, _)| session);
    info.name.starts_with(word)
        || info.label.as_deref() == Some(word)
        || info.session == session
        || info.session_label.as_deref() == Some(session)
}

/// The command line again, for one machine.
fn words(args: &Args, verb: &Verb, group: &Group) -> Vec<OsString> {
    let mut words: Vec<OsString> = verb.name.split(' ').map(OsString::from).collect();
    words.extend(group.host.iter().flat_map(|host| ["--host".into(), host.into()]));
    let mut names = group.names.iter().map(OsString::from);
    for (flag, value) in &args.flags {
        if *flag == NAMING_FLAG || group.host.is_some() && LOCAL_FLAGS.contains(flag) {
            continue;
        }
        words.push(format!("--{flag}").into());
        if args.known_flags().any(|known| known.long == *flag && known.value.is_some()) {
            words.push(value.clone());
        }
    }
    if args.has(NAMING_FLAG) {
        words.push(format!("--{NAMING_FLAG}").into());
        words.extend(names.next_back());
    }
    words.push("--".into());
    words.extend(names);
    words.extend_from_slice(&args.operands[name_count(verb, args)..]);
    words
}

fn run_there(args: &Args, verb: &Verb, group: &Group) -> Result<u8> {
    let words = words(args, verb, group);
    let mut there = Args::new(args.verbs);
    cmdline::parse(&mut there, words.clone())?;
    // Only an attach needs the terminal itself.
    let _distrust = (!remote::attaches(&there)).then(output::Distrust::begin);
    remote::run(&there, words)
}
